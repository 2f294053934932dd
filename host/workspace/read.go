package workspace

import (
	"fmt"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/internal/textfile"
)

const readDescription = "Reads a text file in the workspace, with line numbers. " +
	"A long file comes in pages, and the last line of a page says how to get the next."

type readArgs struct {
	FilePath string `json:"file_path" jsonschema:"The file, relative to the workspace."`
	Offset   int    `json:"offset,omitempty" jsonschema:"The line to start at. The first is 1."`
	Limit    int    `json:"limit,omitempty" jsonschema:"The most lines to return."`
	Column   int    `json:"column,omitempty" jsonschema:"The character of that line to start at, for very long lines. The first is 1."`
}

type readData struct {
	Path string `json:"path"`
	Line int    `json:"line"`
	Text string `json:"text"`
}

func (r *request) read(args readArgs) (host.Output, error) {
	if args.FilePath == "" {
		return host.Output{}, abi.Errorf(abi.BadRequest, "file_path is required")
	}
	err := checkNumbers(number{"offset", args.Offset, math.MaxInt}, number{"limit", args.Limit, math.MaxInt},
		number{"column", args.Column, math.MaxInt})
	if err != nil {
		return host.Output{}, err
	}
	name, err := r.parsePath("file_path", args.FilePath)
	if err != nil {
		return host.Output{}, err
	}
	from := position{max(args.Offset, 1), max(args.Column, 1)}
	doc, err := r.openNamed(name, from != position{1, 1})
	if err != nil {
		return host.Output{}, r.refuse(name, err)
	}
	defer doc.close()
	output, err := r.readPage(doc, name, from, args.Limit)
	if doc.err != nil {
		return host.Output{}, r.refuse(name, doc.err)
	}
	return output, err
}

func (r *request) openNamed(name path, returning bool) (*document, error) {
	if !r.granted(matches, name) {
		return nil, r.outsideGrant(name)
	}
	file, err := r.resolve(name)
	defer file.close()
	if err := file.admit(matches, err); err != nil {
		return nil, err
	}
	return r.openDocument(&file.node, returning)
}

func (r *request) readPage(doc *document, name path, from position, limit int) (host.Output, error) {
	c := doc.start()
	c.seek(from)
	if err := checkArrival(&c, from, name); err != nil {
		return host.Output{}, err
	}
	p := page{maxBytes: r.pageSize, maxEntries: limit}
	passage := fillPage(&p, &c)
	r.meter.add(p.text.Len() - len(passage))

	var output host.Output
	if passage == "" {
		p.note("%s is empty.", name.display())
	} else {
		output.Sources = doc.original.sources(name, from.line, passage)
	}
	if doc.encoding == textfile.Windows1252 {
		p.note("The file is not UTF-8. It was read as Windows-1252, which is a guess.")
	}
	if c.atEnd() {
		output.ToolReply = p.whole()
	} else {
		next := readArgs{FilePath: name.String(), Offset: c.line, Limit: limit}
		if c.column > 1 {
			next.Column = c.column
		}
		output.ToolReply = p.cut(r.tool, next)
	}
	output.Data = encode(readData{name.String(), from.line, passage})
	return output, nil
}

func checkArrival(c *cursor, from position, name path) error {
	if c.position == from && (!c.atEnd() || from == position{1, 1}) {
		return nil
	}
	lines := c.line
	if c.atEnd() && c.column == 1 {
		lines--
	}
	if from.line > lines {
		return abi.Errorf(abi.BadRequest, "offset %d is past the end of %s, whose last line is %d", from.line, name.display(), lines)
	}
	return abi.Errorf(abi.BadRequest, "column %d is past the end of line %d, whose last character is %d", from.column, c.line, c.column-1)
}

// fillPage adds numbered lines, and returns their plain text. It splits only a
// line that is too long for a page of its own.
func fillPage(p *page, c *cursor) string {
	var passage strings.Builder
	for !c.atEnd() {
		after := *c
		line, whole := after.takeLine(max(p.maxBytes-p.text.Len(), utf8.UTFMax))
		if !whole && p.entries > 0 || !p.add(fmt.Sprintf("%6d\t%s\n", c.line, strings.TrimSuffix(line, "\n"))) {
			break
		}
		passage.WriteString(line)
		if *c = after; !whole {
			break
		}
	}
	return passage.String()
}
