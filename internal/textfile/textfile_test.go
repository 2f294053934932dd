package textfile_test

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"

	"github.com/airlock/airlock/internal/textfile"
)

var unicodeForms = map[string]encoding.Encoding{
	"UTF-8":           unicode.UTF8,
	"UTF-8 marked":    unicode.UTF8BOM,
	"UTF-16LE":        unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
	"UTF-16BE":        unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
	"UTF-16LE marked": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
	"UTF-16BE marked": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
}

func save(t *testing.T, form encoding.Encoding, text string) string {
	t.Helper()
	saved, err := form.NewEncoder().String(text)
	if err != nil {
		t.Fatal(err)
	}
	return saved
}

func TestEveryFormReadsLikeTheCleanOne(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"plain words ", "\n", "\n\n", "é", "月", "🚀"}
	for range 12 {
		var clean strings.Builder
		for size := random.IntN(4 * textfile.ChunkSize); clean.Len() <= size; {
			clean.WriteString(pieces[random.IntN(len(pieces))])
		}
		for name, form := range unicodeForms {
			for _, ending := range []string{"\n", "\r\n", "\r"} {
				saved := save(t, form, strings.ReplaceAll(clean.String(), "\n", ending))
				if got, err := textfile.Decode([]byte(saved)); err != nil || got != clean.String() {
					t.Fatalf("%s with %q: got %d bytes and %v, want %d bytes", name, ending, len(got), err, clean.Len())
				}
			}
		}
	}
}

func TestChunksSplitNoCharacterOrLineEnding(t *testing.T) {
	for name, form := range unicodeForms {
		for _, edge := range []int{textfile.ChunkSize / 2, textfile.ChunkSize} {
			for padding := edge - 12; padding <= edge; padding++ {
				start := strings.Repeat("a", padding)
				got, err := textfile.Decode([]byte(save(t, form, start+"🚀\r\n\uFEFFz")))
				if err != nil || got != start+"🚀\n\uFEFFz" {
					t.Fatalf("%s after %d letters: got %q, %v", name, padding, strings.TrimLeft(got, "a"), err)
				}
			}
		}
	}
}

func TestWesternTextIsWindows1252(t *testing.T) {
	for _, text := range []string{
		"café",
		"Größe: 5 m², 20 °C, 3 €",
		"A informação não está disponível.",
		"Hän päättää myöhään.",
		"Il a dit « été » — “déjà”… ¿Qué?",
		strings.Repeat("only ASCII so far\n", 5000) + "naïve",
	} {
		saved := []byte(save(t, charmap.Windows1252, text))
		detected, _ := textfile.Detect(bytes.NewReader(saved), int64(len(saved)))
		if got, err := textfile.Decode(saved); got != text || detected != textfile.Windows1252 {
			t.Errorf("%.40q: got %.40q as %q, %v", text, got, detected, err)
		}
	}
}

func TestOddButValidTextIsKept(t *testing.T) {
	for _, text := range []string{"", "a", "\x1b[31mred\x1b[0m\n", "A PDF starts with %PDF-1.7\n", "\uFFFD", "end\n\x1a"} {
		if got, err := textfile.Decode([]byte(text)); err != nil || got != text {
			t.Errorf("%q: got %q, %v", text, got, err)
		}
	}
}

func TestWhatIsNotTextIsNamed(t *testing.T) {
	for _, test := range []struct{ data, kind string }{
		{"%PDF-1.4\n1 0 obj\n", "a PDF"},
		{"junk\n%PDF-1.4\n\x00\x01", "a PDF"},
		{"\x89PNG\r\n\x1a\n", "PNG"},
		{"\x00asm\x01\x00\x00\x00", "binary"},
		{"\x01\x02\x03\x04", "binary"},
		{strings.Repeat("text\n", 9000) + "\x00", "binary"},
		{"\xFF\xFEa\x00b", "UTF-16"},
		{"\xFF\xFE\x00\xD8a\x00", "UTF-16"},
		{"月亮和太\xE9\x98", "byte 12"},
		{"\uFEFFcaf\xE9 cr\xE8me", "byte 6"},
		{save(t, utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), "wide"), "UTF-32"},
		{save(t, simplifiedchinese.GBK, "阿波罗计划是美国的载人登月计划。"), "legacy"},
		{save(t, simplifiedchinese.GBK, "func main() {} // 入口\n"), "legacy"},
		{save(t, traditionalchinese.Big5, "阿波羅計畫是美國的載人登月計畫。"), "legacy"},
		{save(t, japanese.ShiftJIS, "これは日本語の文章です"), "legacy"},
		{save(t, japanese.ShiftJIS, "name: テスト"), "legacy"},
		{save(t, japanese.EUCJP, "これは日本語の文章です"), "legacy"},
		{save(t, japanese.ISO2022JP, "これは日本語の文章です"), "legacy"},
		{save(t, korean.EUCKR, "이것은 한국어 문장입니다"), "legacy"},
		{save(t, charmap.Windows1251, "Это русский текст"), "legacy"},
	} {
		text, err := textfile.Decode([]byte(test.data))
		if notText, ok := errors.AsType[*textfile.NotTextError](err); !ok || !strings.Contains(notText.Kind, test.kind) {
			t.Errorf("%.40q: got %.40q and %v, want %q", test.data, text, err, test.kind)
		}
	}
}

func TestAFileThatShrankIsAnError(t *testing.T) {
	if _, _, err := textfile.UTF8.ReadChunk(strings.NewReader("short"), 100, 0); !errors.Is(err, io.ErrUnexpectedEOF) {
		t.Errorf("got %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"a\r\nb", "\xFF\xFEa\x00", "caf\xE9", "\x00a\xD8\x00"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if text, _ := textfile.Decode(data); !utf8.ValidString(text) || strings.ContainsAny(text, "\r\x00") {
			t.Errorf("%q gave %q", data, text)
		}
	})
}
