package textfile

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"
)

const (
	headSize = 1024

	binaryKind = "a binary file"
	pdfKind    = "a PDF"
	legacyKind = "text in a legacy encoding such as GBK, Shift-JIS or Windows-1251 (save it as UTF-8)"
)

// signatures are the first bytes of formats that are worth naming in an error.
var signatures = []struct{ prefix, kind string }{
	{"\x89PNG\r\n", "a binary file (a PNG image)"},
	{"\xFF\xD8\xFF", "a binary file (a JPEG image)"},
	{"PK\x03\x04", "a binary file (a ZIP archive or an office document)"},
	{"\x1F\x8B", "a binary file (a gzip archive)"},
	{"\xFF\xFE\x00\x00", "UTF-32 text (save it as UTF-8)"},
	{"\x00\x00\xFE\xFF", "UTF-32 text (save it as UTF-8)"},
}

// Detect finds the encoding of a file, or returns a [*NotTextError]. It reads
// a text to its end, because one late byte can change the answer.
func Detect(file io.ReaderAt, size int64) (Encoding, error) {
	head, err := UTF8.readRaw(file, min(size, headSize), 0)
	if err != nil {
		return "", err
	}
	if kind := signature(head); kind != "" {
		return "", &NotTextError{kind}
	}
	encoding, marked := presume(head)
	var seen census
	for offset := int64(0); offset < size && !seen.nul; {
		raw, err := encoding.readRaw(file, size, offset)
		if err != nil {
			return "", err
		}
		seen.add(encoding, raw, offset)
		offset += int64(len(raw))
	}
	encoding, kind := seen.verdict(encoding, marked)
	if kind == "" {
		return encoding, nil
	}
	// PDF readers put up with other bytes before the header.
	if bytes.Contains(head, []byte("%PDF-")) {
		kind = pdfKind
	}
	return "", &NotTextError{kind}
}

func signature(head []byte) (kind string) {
	// A PDF may be all ASCII, and still hold no readable text.
	if bytes.HasPrefix(bytes.TrimLeft(head, byteOrderMark+" \t\r\n"), []byte("%PDF-")) {
		return pdfKind
	}
	for _, known := range signatures {
		if bytes.HasPrefix(head, []byte(known.prefix)) {
			return known.kind
		}
	}
	return ""
}

// presume picks the encoding to check a file against, and reports whether a
// byte-order mark declares it.
func presume(head []byte) (encoding Encoding, marked bool) {
	for _, encoding := range []Encoding{UTF16LE, UTF16BE} {
		if len(head) >= 2 && encoding.unit(head) == 0xFEFF {
			return encoding, true
		}
		ascii := 0
		for rest := head; len(rest) >= 2; rest = rest[2:] {
			if unit := encoding.unit(rest); unit < utf8.RuneSelf && !isControl(byte(unit)) {
				ascii++
			}
		}
		if units := len(head) / 2; 2*ascii > units {
			return encoding, false
		}
	}
	return UTF8, bytes.HasPrefix(head, []byte(byteOrderMark))
}

// isControl leaves out white space, and the codes that terminal logs hold.
func isControl(b byte) bool { return b < '\a' || '\r' < b && b < ' ' && b != 0x1B }

// A census counts the signs of what a file holds.
type census struct {
	bytes, controls int64
	nul, iso2022    bool
	// multibyte counts valid UTF-8 sequences beyond ASCII.
	multibyte, invalid int64
	firstInvalid       int64
	western            westernCheck
}

func (c *census) add(encoding Encoding, raw []byte, offset int64) {
	text, valid := encoding.decode(raw)
	c.bytes += int64(len(text))
	c.nul = c.nul || strings.IndexByte(text, 0) >= 0
	c.iso2022 = c.iso2022 || strings.Contains(text, "\x1B$B") || strings.Contains(text, "\x1B$)")
	ascii := valid
	for i := range len(text) {
		if b := text[i]; b >= utf8.RuneSelf {
			ascii = false
		} else if isControl(b) {
			c.controls++
		}
	}
	switch {
	case encoding != UTF8 && !valid:
		c.invalid++
	case encoding == UTF8 && !ascii:
		c.addSequences(raw, offset)
		c.western.add(raw)
	}
}

func (c *census) addSequences(raw []byte, offset int64) {
	for i := 0; i < len(raw); {
		r, width := utf8.DecodeRune(raw[i:])
		if width > 1 {
			c.multibyte++
		} else if r == utf8.RuneError {
			if c.invalid++; c.invalid == 1 {
				c.firstInvalid = offset + int64(i)
			}
		}
		i += width
	}
}

// verdict returns the file's encoding, or else its kind.
func (c *census) verdict(presumed Encoding, marked bool) (encoding Encoding, kind string) {
	switch {
	case c.nul, c.controls > 1 && c.controls*5 > c.bytes, c.invalid > 0 && c.controls*20 > c.bytes:
		return "", binaryKind
	case c.iso2022:
		return "", legacyKind
	case c.invalid == 0:
		return presumed, ""
	case presumed != UTF8 && marked:
		return "", "UTF-16 text that is damaged or cut short"
	case presumed != UTF8:
		return "", binaryKind
	case marked, c.multibyte >= c.invalid:
		return "", fmt.Sprintf("damaged UTF-8 text or text in a legacy encoding (byte %d is not UTF-8)", c.firstInvalid)
	case c.western.plausible():
		return Windows1252, ""
	}
	return "", legacyKind
}
