package research

import (
	"encoding/json"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/sdk"
)

const (
	firstPartBytes = 16 << 10
	minPartBytes   = 64
)

// A document hands out a file's text in parts, and holds only a page or two of it.
type document struct {
	run  *sdk.Run
	name string
	// text is what has been fetched and not handed out. It starts on line.
	text string
	line int
	// seams are the offsets into text at which a page begins.
	seams []int
	// next fetches the following page, and is nil after the last.
	next      json.RawMessage
	partBytes int
}

// A part is a stretch of a document that fits the window.
type part struct {
	name, text string
	line       int
	seams      []int
}

func openDocument(run *sdk.Run, path string) (*document, error) {
	d := &document{run: run, name: path, line: 1, partBytes: firstPartBytes}
	if resources := run.Brief.Resources; path == "" && len(resources) == 1 {
		if d.name, d.text = resources[0].Name, resources[0].Content; d.text != "" {
			return d, nil
		}
	}
	if d.name == "" {
		return nil, errors.New(`a reader needs one file: the input {"path": "…"}, or one resource`)
	}
	d.next, _ = json.Marshal(map[string]string{"file_path": d.name})
	return d, d.fetch()
}

func (d *document) fetch() error {
	reply, err := d.run.Tool("Read", d.next)
	if err != nil {
		return err
	}
	var page struct{ Path, Text string }
	if err := json.Unmarshal(reply.Data, &page); err != nil {
		return err
	}
	d.seams = append(d.seams, len(d.text))
	d.name, d.text, d.next = page.Path, d.text+page.Text, reply.Next
	return nil
}

func (d *document) finished() bool { return d.text == "" && d.next == nil }

// nextPart returns nil at the end. share measures a text against the room for it.
func (d *document) nextPart(share func(text string) (float64, error)) (*part, error) {
	for len(d.text) < d.partBytes && d.next != nil {
		if err := d.fetch(); err != nil {
			return nil, err
		}
	}
	if d.finished() {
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
			return d.take(end, resume), nil
		}
	}
}

func (d *document) take(end, resume int) *part {
	p := &part{name: d.name, text: d.text[:end], line: d.line, seams: d.seams}
	d.line += strings.Count(d.text[:resume], "\n")
	d.text, d.seams = d.text[resume:], nil
	for _, seam := range p.seams {
		if seam > resume {
			d.seams = append(d.seams, seam-resume)
		}
	}
	return p
}

var boundaries = [][]string{{"\n\n"}, {". ", ".\n", "? ", "! ", "。", "！", "？"}, {"\n"}}

// cut ends a part at a paragraph, sentence or line in its second half. Where
// there is none, the next part overlaps it, so that no phrase is seen only in halves.
func cut(text string) (end, resume int) {
	for _, marks := range boundaries {
		for _, mark := range marks {
			if at := strings.LastIndex(text, mark); at > len(text)/2 {
				end = max(end, at+len(mark))
			}
		}
		if end > 0 {
			return end, end
		}
	}
	end = runeStart(text, len(text)-1)
	return end, runeStart(text, end-min(end/8, 400))
}

func runeStart(text string, at int) int {
	for at > 0 && !utf8.RuneStart(text[at]) {
		at--
	}
	return at
}

// evidence quotes a span. The host checks a quote against one page at a time,
// so of a span that crosses a seam it quotes the longer side.
func (p *part) evidence(start, end int) abi.Evidence {
	for _, seam := range p.seams {
		switch {
		case seam <= start || seam >= end:
		case seam-start > end-seam:
			end = seam
		default:
			start = seam
		}
	}
	return abi.Evidence{Source: p.name, Line: p.line + strings.Count(p.text[:start], "\n"), Quote: strings.TrimSpace(p.text[start:end])}
}
