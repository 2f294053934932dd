package research

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/sdk"
)

const minPartBytes = 64

// A document hands out a file's text in parts, and holds only a page or two of it.
type document struct {
	run  *sdk.Run
	name string
	// text is what has been fetched and not passed. It begins at start.
	text  string
	start position
	// seams are the offsets into text at which a page begins.
	seams []int
	// next fetches the following page, and is nil after the last.
	next      json.RawMessage
	partBytes int
}

// A position counts lines and characters from 1, as Read does.
type position struct{ line, column int }

func (p position) after(text string) position {
	if last := strings.LastIndexByte(text, '\n'); last >= 0 {
		p, text = position{p.line + strings.Count(text, "\n"), 1}, text[last+1:]
	}
	return position{p.line, p.column + utf8.RuneCountInString(text)}
}

// A part is the stretch at the front of a document that fits the window.
type part struct {
	text string
	// resume is the offset at which the next part begins. The two may overlap.
	resume int
}

func openDocument(run *sdk.Run, path string, partBytes int) (*document, error) {
	d := &document{run: run, name: path, start: position{1, 1}, partBytes: max(partBytes, minPartBytes)}
	if resources := run.Brief.Resources; path == "" && len(resources) == 1 {
		if d.name, d.text = resources[0].Name, resources[0].Content; resources[0].Artifact {
			return d, d.readArtifact()
		} else if d.text != "" || !holds(run, "Read") {
			return d, nil
		}
	}
	if d.name == "" {
		return nil, errors.New(`a reader needs one file: the input {"path": "…"}, or one resource`)
	}
	d.next, _ = json.Marshal(map[string]string{"file_path": d.name})
	return d, d.fetch()
}

func (d *document) readArtifact() error {
	var whole strings.Builder
	for offset := int64(0); ; {
		page, err := d.run.Read(0, d.name, offset, 0)
		whole.WriteString(page.Text)
		if offset = page.Next; err != nil || offset == 0 {
			d.text = whole.String()
			return err
		}
	}
}

type page struct {
	Path, Text string
	next       json.RawMessage
}

func (d *document) read(args any) (page, error) {
	reply, err := d.run.Tool("Read", args)
	p := page{next: reply.Next}
	if err == nil {
		err = json.Unmarshal(reply.Data, &p)
	}
	return p, err
}

func (d *document) fetch() error {
	p, err := d.read(d.next)
	if err != nil {
		return err
	}
	d.seams = append(d.seams, len(d.text))
	d.name, d.text, d.next = p.Path, d.text+p.Text, p.next
	return nil
}

// fill fetches until it holds so many bytes, or all.
func (d *document) fill(bytes int) error {
	for len(d.text) < bytes && d.next != nil {
		if err := d.fetch(); err != nil {
			return err
		}
	}
	return nil
}

// nextPart returns nil at the end. share measures a text against the room for it.
func (d *document) nextPart(cut cutter, share func(text string) (float64, error)) (*part, error) {
	if err := d.fill(d.partBytes); err != nil {
		return nil, err
	}
	if d.text == "" {
		return nil, nil
	}
	for {
		end, resume := len(d.text), len(d.text)
		if end > d.partBytes || d.next != nil {
			end, resume = cut(d.text[:min(d.partBytes, end)])
		}
		taken, err := share(d.text[:end])
		if err != nil {
			return nil, err
		}
		fits := taken <= 1 || d.partBytes <= minPartBytes
		// Aim a little under the room, so that the next try mostly fits.
		d.partBytes = max(int(float64(end)*0.95/max(taken, 0.25)), minPartBytes)
		if fits {
			return &part{d.text[:end], resume}, nil
		}
	}
}

func (d *document) lastLine(p *part) int {
	return d.start.after(strings.TrimRight(p.text, " \r\n")).line
}

func (d *document) pass(p *part) {
	d.start, d.text = d.start.after(d.text[:p.resume]), d.text[p.resume:]
	d.seams = slices.DeleteFunc(d.seams, func(seam int) bool { return seam <= p.resume })
	for i := range d.seams {
		d.seams[i] -= p.resume
	}
}

// evidence quotes a span of the current part. The host checks a quotation against
// one page at a time, so one that crosses a seam is read again as a page of its
// own. Where even that page ends early, the longer side is quoted.
func (d *document) evidence(p *part, quoted span) (abi.Evidence, error) {
	if slices.ContainsFunc(d.seams, func(seam int) bool { return quoted.start < seam && seam < quoted.end }) {
		from, quote := d.start.after(p.text[:quoted.start]), p.text[quoted.start:quoted.end]
		again, err := d.read(map[string]any{"file_path": d.name, "offset": from.line, "column": from.column, "limit": strings.Count(quote, "\n") + 1})
		if err != nil {
			return abi.Evidence{}, err
		}
		if seam := quoted.start + len(again.Text); len(again.Text) < len(quote)/2 {
			quoted.start = seam
		} else {
			quoted.end = min(quoted.end, seam)
		}
		quoted = quoted.trimmed(p.text)
	}
	return abi.Evidence{Source: d.name, Line: d.start.after(p.text[:quoted.start]).line, Quote: p.text[quoted.start:quoted.end]}, nil
}
