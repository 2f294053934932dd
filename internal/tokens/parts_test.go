package tokens

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

// runs returns texts of about size bytes that have no seam.
func runs(size int) map[string]string {
	random := rand.New(rand.NewPCG(1, 2))
	drawn := func(first, count rune) string {
		var text strings.Builder
		for text.Len() < size {
			text.WriteRune(first + random.Int32N(count))
		}
		return text.String()
	}
	texts := map[string]string{
		"random letters": drawn('a', 26),
		"random digits":  drawn('0', 10),
		"random Han":     drawn('一', 5000),
		"random emoji":   drawn('😀', 64),
	}
	for name, unit := range map[string]string{
		"one letter": "a", "one capital": "A", "spaces": " ", "newlines": "\n", "blank lines": " \n",
		"one mark": "!", "combining marks": "\u0301", "invalid UTF-8": "\xff",
	} {
		texts[name] = strings.Repeat(unit, size/len(unit))
	}
	return texts
}

func TestRunsAreCutShortAndCountedClosely(t *testing.T) {
	for name, text := range runs(3000) {
		cut := slices.Collect(parts(text))
		if strings.Join(cut, "") != text {
			t.Errorf("%s: the parts do not add up to the text", name)
		}
		for _, part := range cut {
			if seen := len(string([]rune(part))); seen > maxRun {
				t.Errorf("%s: tiktoken would see a run of %d bytes", name, seen)
			}
			if utf8.ValidString(text) && !utf8.ValidString(part) {
				t.Errorf("%s: a character was cut", name)
			}
		}
		for _, model := range models {
			counter := NewCounter(model, false)
			got, want := counter.Text(text), int64(len(counter.table().encoder.EncodeOrdinary(text)))
			if cuts := int64(len(cut) - 1); max(got-want, want-got) > cuts {
				t.Errorf("%s on %s: %d tokens with %d cuts, and %d without", name, model, got, cuts, want)
			}
		}
	}
}

func TestSeamsChangeNoToken(t *testing.T) {
	alphabet := []string{"a", "the", "B", "s", "ll", "'", " ", " ", "\t", "\u00a0", "\n", "\r", "/", ".", "-",
		"7", "42", "½", "闸", "。", "\u0301", "ि", "क", "😀", "\xff"}
	random := rand.New(rand.NewPCG(3, 4))
	for range 1500 {
		var text string
		for range 12 {
			text += alphabet[random.IntN(len(alphabet))]
		}
		for _, model := range models {
			encode := NewCounter(model, false).table().encoder.EncodeOrdinary
			var got []int
			start, previous := 0, space
			for i, r := range text {
				if isSeam(previous, classOf(r)) {
					got, start = append(got, encode(text[start:i])...), i
				}
				previous = classOf(r)
			}
			if got = append(got, encode(text[start:])...); !slices.Equal(got, encode(text)) {
				t.Fatalf("%s: cutting %q at its seams changes its tokens", model, text)
			}
		}
	}
}

// BenchmarkRunsAgainstProse reports the time to count 1 MB of each kind of run,
// as a multiple of the time for 1 MB of English.
func BenchmarkRunsAgainstProse(b *testing.B) {
	const size = 1_000_000
	prose, texts := strings.Repeat(english, size/len(english)), runs(size)
	for _, model := range models {
		counter := NewCounter(model, false)
		counter.Load()
		timed := func(text string) time.Duration {
			start := time.Now()
			counter.Text(text)
			return time.Since(start)
		}
		for _, name := range slices.Sorted(maps.Keys(texts)) {
			b.Run(model+"/"+name, func(b *testing.B) {
				var onProse, onRun time.Duration
				for b.Loop() {
					onProse += timed(prose)
					onRun += timed(texts[name])
				}
				b.ReportMetric(float64(onRun)/float64(onProse), "x-prose")
				b.ReportMetric(float64(onRun)/float64(b.N), "ns/op")
			})
		}
	}
}
