package workspace

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
)

const contextLines = 3

// A difference is lines of one text, and the lines of another that replace them.
type difference struct{ before, after span }

func differences(before, after string) (found []difference) {
	i, j := 0, 0
	for _, common := range append(commonRuns(before, after), run{countLines(before), countLines(after), 0}) {
		if i < common.before || j < common.after {
			found = append(found, difference{span{i, common.before}, span{j, common.after}})
		}
		i, j = common.before+common.lines, common.after+common.lines
	}
	return found
}

// addHunks writes a unified diff.
func (p *patch) addHunks(before, after string) {
	a, b, lines := lineReader{rest: before}, lineReader{rest: after}, countLines(before)
	for rest := differences(before, after); len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].before.start-rest[n-1].before.end <= 2*contextLines {
			n++
		}
		first, last := rest[0], rest[n-1]
		lead, trail := min(contextLines, first.before.start), min(contextLines, lines-last.before.end)
		fmt.Fprintf(&p.Buffer, "@@ -%s +%s @@\n",
			hunkRange(first.before.start-lead, last.before.end+trail), hunkRange(first.after.start-lead, last.after.end+trail))
		a.until(first.before.start - lead)
		for _, d := range rest[:n] {
			p.addLines(' ', a.until(d.before.start))
			p.addLines('-', a.until(d.before.end))
			b.until(d.after.start)
			p.addLines('+', b.until(d.after.end))
		}
		p.addLines(' ', a.until(last.before.end+trail))
		rest = rest[n:]
	}
}

func hunkRange(start, end int) string {
	if start == end {
		return fmt.Sprintf("%d,0", start)
	}
	return fmt.Sprintf("%d,%d", start+1, end-start)
}

func (p *patch) addLines(sign byte, text string) {
	for line := range strings.Lines(text) {
		p.WriteByte(sign)
		p.WriteString(line)
		if !strings.HasSuffix(line, "\n") {
			p.WriteString("\n\\ No newline at end of file\n")
		}
	}
}

const (
	gitBase85 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~"
	// lineLengths has the letter for each number of bytes in a line of a binary patch.
	lineLengths = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
)

// addLiteral writes a whole file as one half of a binary patch.
func (p *patch) addLiteral(content []byte) {
	var packed bytes.Buffer
	packer := zlib.NewWriter(&packed)
	// Writing to memory cannot fail.
	_, _ = packer.Write(content)
	_ = packer.Close()
	fmt.Fprintf(&p.Buffer, "literal %d\n", len(content))
	for line := range slices.Chunk(packed.Bytes(), len(lineLengths)) {
		p.WriteByte(lineLengths[len(line)-1])
		for group := range slices.Chunk(line, 4) {
			var padded [4]byte
			copy(padded[:], group)
			var digits [5]byte
			for i, n := 4, binary.BigEndian.Uint32(padded[:]); i >= 0; i, n = i-1, n/85 {
				digits[i] = gitBase85[n%85]
			}
			p.Write(digits[:])
		}
		p.WriteByte('\n')
	}
	p.WriteByte('\n')
}
