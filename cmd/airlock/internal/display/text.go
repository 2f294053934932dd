// Package display writes results and progress for people. Everything that it
// prints may come from a guest, a model or a file's name, so it all passes
// through [Clean].
package display

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"

	"github.com/airlock/airlock/internal/runes"
)

// Clean spells out whatever a terminal would obey or reorder, other than newlines and tabs.
func Clean(text string) string {
	var clean strings.Builder
	for at, r := range text {
		switch {
		case r == '\r' && strings.HasPrefix(text[at:], "\r\n"):
		case r != '\n' && r != '\t' && isActive(r):
			clean.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		default:
			clean.WriteRune(r) // an invalid byte becomes U+FFFD
		}
	}
	if inCI {
		return ciCommands.ReplaceAllString(clean.String(), "$1$3\u2060$2$4")
	}
	return clean.String()
}

// The runners of CI services obey lines such as "::error" and "##[error]".
var (
	inCI       = os.Getenv("GITHUB_ACTIONS") != "" || os.Getenv("TF_BUILD") != ""
	ciCommands = regexp.MustCompile(`(?mi)(^\s*:)(:)|(#)(#(?:vso)?\[)`)
)

func isActive(r rune) bool {
	return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || r == '\u2028' || r == '\u2029'
}

// line makes one clean line of a text.
func line(text string) string { return Clean(strings.Join(strings.Fields(text), " ")) }

// clip makes one clean line that is at most width columns wide.
func clip(text string, width int) string {
	text = runes.Clip(text, 8*utf8.UTFMax*width, "…")
	return runewidth.Truncate(line(text), width, "…")
}

// Notice writes a message of the command line's own.
func Notice(w io.Writer, format string, args ...any) {
	_, _ = fmt.Fprintln(w, "airlock:", Clean(fmt.Sprintf(format, args...)))
}

// ShellWord quotes a text, so that pasting it into a shell runs nothing.
func ShellWord(text string) string {
	isPlain := func(r rune) bool {
		return r < utf8.RuneSelf && (unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_' || r == '-' || r == '.')
	}
	if text != "" && strings.TrimFunc(text, isPlain) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// Number groups digits in threes.
func Number(n int64) string {
	digits := strconv.FormatInt(max(n, 0), 10)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// compact writes a number in at most four characters, as in 950, 1.2k and 33k.
func compact(n int64) string {
	value := float64(max(n, 0))
	for _, unit := range []string{"", "k", "M", "G", "T", "P"} {
		switch {
		case value < 9.95:
			return strings.TrimSuffix(fmt.Sprintf("%.1f", value), ".0") + unit
		case value < 999.5:
			return fmt.Sprintf("%.0f%s", value, unit)
		}
		value /= 1000
	}
	return fmt.Sprintf("%.0fE", value)
}

func counted(n int64, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return Number(n) + " " + many
}
