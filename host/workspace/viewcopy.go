package workspace

import (
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"
)

// openSource opens the file in the workspace, unless it is a key that r may not have.
func (s *staged) openSource(r *request) (openedFile, error) {
	// Whether a file has to be copied depends on earlier calls, so it is not charged.
	free := *r
	free.meter = meter{ctx: r.meter.ctx}
	found, err := free.resolve(s.name)
	defer found.close()
	if err != nil {
		return nil, err
	}
	if found.links > 0 || !found.info.Mode().IsRegular() {
		return nil, errChanged
	}
	file, err := found.openFile()
	if err != nil {
		return nil, err
	}
	head := make([]byte, min(keyHeadBytes, s.source.size))
	n, err := file.ReadAt(head, 0)
	if err == nil || errors.Is(err, io.EOF) {
		if s.isKey = startsWithKey(head[:n]); !s.isKey || r.mayHaveKey(s.name) {
			return file, nil
		}
		err = r.protected(s.name)
	}
	release(file)
	return nil, err
}

func (v *view) copyFile(m *meter, source io.ReaderAt, to *staged, modified time.Time) error {
	name := inView(to.name.String())
	file, err := v.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	digest, buffer := sha256.New(), make([]byte, min(to.source.size, 256<<10)+1)
	const stride = 8 << 20
	for offset := int64(0); offset < to.source.size && err == nil; offset += stride {
		if !m.alive() {
			err = m.err
			break
		}
		_, err = io.CopyBuffer(io.MultiWriter(file, digest), io.NewSectionReader(source, offset, min(stride, to.source.size-offset)), buffer)
	}
	digest.Sum(to.digest[:0])
	return errors.Join(err, file.Chmod(viewMode(to.source.mode)), file.Close(), v.root.Chtimes(name, modified, modified))
}

func viewMode(source fs.FileMode) fs.FileMode { return source.Perm() | 0o400 }

// awaitTick returns once the file system's clock has moved on, so that whatever
// a command does to a file gives it a new stamp.
func (v *view) awaitTick() error {
	const probe, patience = "clock", 3000
	var first int64
	for attempt := range patience {
		if err := v.root.WriteFile(probe, []byte{0}, 0o600); err != nil {
			return err
		}
		info, err := v.root.Lstat(probe)
		if err != nil {
			return err
		}
		if now := info.ModTime().UnixNano(); attempt == 0 {
			first = now
		} else if now != first {
			return nil
		}
		time.Sleep(time.Millisecond)
	}
	return errors.New("the clock of the temporary folder's file system stands still")
}
