package workspace

import (
	"errors"
	"fmt"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/textfile"
)

// An index is what one pass over a file learns. With it, a page from anywhere
// in the file costs no more than the first.
type index struct {
	encoding textfile.Encoding
	// notText is set instead of the rest, for a file that is not text.
	notText error
	// starts holds the start of each chunk.
	starts []chunkStart
	isKey  bool
	// cost is what the pass is charged.
	cost int
}

const chunkStartBytes = 32

type chunkStart struct {
	offset int64
	position
	before byte
}

// A document is an open text file.
type document struct {
	*index
	file openedFile
	// original holds the lines that no agent wrote.
	original spans
	size     int64
	meter    *meter
	// free is set while the index is made, which is charged by itself.
	free bool
	// err is the first failure to read. To a cursor, the text ends there.
	err error

	// latest is the chunk last read, which several cursors tend to want.
	latest struct {
		offset, next int64
		text         string
	}
}

// openDocument opens a file that the grant covers. A call that returns to a
// file is not charged for its index, whether or not the cache still has it.
func (r *request) openDocument(n *node, returning bool) (*document, error) {
	if !n.info.Mode().IsRegular() {
		return nil, r.notText(kindOf(n.info.Mode()))
	}
	r.meter.add(lookupCost)
	file, err := n.openFile()
	if err != nil {
		return nil, err
	}
	d := &document{file: file, size: n.info.Size(), meter: &r.meter, original: r.originalLines(n)}
	if err := r.prepare(d, n, returning); err != nil {
		d.close()
		return nil, err
	}
	return d, nil
}

func (r *request) prepare(d *document, n *node, returning bool) error {
	if err := r.checkSize(d.size); err != nil {
		return err
	}
	var cached bool
	if d.index, cached = r.indexes.get(n.real, n.info); !cached {
		if err := d.makeIndex(); err != nil {
			return err
		}
		if d.size > textfile.ChunkSize {
			r.indexes.put(n.real, n.info, d.index, cap(d.starts)*chunkStartBytes)
		}
	}
	if !returning && !r.meter.add(d.cost) {
		return r.meter.err
	}
	if d.isKey && !r.mayHaveKey(n.real) {
		return r.protected(n.real)
	}
	return d.notText
}

func (w *Workspace) checkSize(size int64) error {
	if abi.Size(size) > w.maxFileSize {
		return &refusal{code: abi.TooLarge, kind: fmt.Sprintf("too large (%d bytes, where the limit is %s)", size, w.maxFileSize)}
	}
	return nil
}

func (d *document) makeIndex() (err error) {
	d.index, d.free = &index{}, true
	defer func() { d.free, d.latest.next = false, 0 }()
	d.encoding, err = textfile.Detect(detectionReader{d}, d.size)
	if _, ok := errors.AsType[*textfile.NotTextError](err); ok {
		d.notText = err
		return nil
	} else if err != nil {
		return err
	}
	for c := d.start(); ; c.advance(len(c.chunk)) {
		start := chunkStart{c.next, c.position, c.before}
		if c.atEnd() {
			return d.err
		}
		d.isKey = d.isKey || start.offset == 0 && privateKey.MatchString(c.chunk)
		d.starts = append(d.starts, start)
	}
}

// A detectionReader adds what it reads to the cost of the index.
type detectionReader struct{ *document }

func (d detectionReader) ReadAt(p []byte, offset int64) (int, error) {
	if !d.meter.alive() {
		return 0, d.meter.err
	}
	d.cost += len(p)
	return d.file.ReadAt(p, offset)
}

// chunkAt returns the text at a file offset, and the offset that follows it.
func (d *document) chunkAt(offset int64) (text string, next int64) {
	if d.latest.offset != offset || d.latest.next <= offset {
		if !d.free {
			d.meter.add(int(min(textfile.ChunkSize, d.size-offset)))
		}
		if d.err == nil && !d.meter.alive() {
			d.err = d.meter.err
		}
		if d.err == nil {
			text, next, d.err = d.encoding.ReadChunk(d.file, d.size, offset)
		}
		if d.err != nil {
			return "", d.size
		}
		d.latest.offset, d.latest.next, d.latest.text = offset, next, text
	}
	return d.latest.text, d.latest.next
}

func (d *document) close() { release(d.file) }
