package tokens

import (
	"maps"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/pkoukk/tiktoken-go"
	loader "github.com/pkoukk/tiktoken-go-loader"
)

var tables = map[string]func() *table{tiktoken.MODEL_CL100K_BASE: cl100k, tiktoken.MODEL_O200K_BASE: o200k}

func TestRanksAreThoseOfTiktokensLoader(t *testing.T) {
	for name, table := range tables {
		want, err := loader.NewOfflineLoader().LoadTiktokenBpe(name + ".tiktoken")
		if err != nil || !maps.Equal(table().ranks, want) {
			t.Errorf("%s: the ranks differ (%v)", name, err)
		}
	}
}

// checkCount compares count with tiktoken on the whole of a text.
func checkCount(t *testing.T, table *table, text string) {
	want := tally{bytes: int64(len(string([]rune(text))))}
	for _, rank := range table.encoder.EncodeOrdinary(text) {
		want.byKind[table.kindByRank[rank]]++
	}
	if got := table.count(text); got != want {
		t.Errorf("%q counts as %v, want %v", text, got, want)
	}
}

// Since seams change no token, this proves every look-up that count can make.
func TestEveryTokenCountsAsTiktokenCountsIt(t *testing.T) {
	for name, table := range tables {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			for token := range table().ranks {
				checkCount(t, table(), token)
			}
		})
	}
}

func TestMixedTextCountsAsTiktokenCountsIt(t *testing.T) {
	alphabet := strings.Split("a|the|qzx|B|HTTP|s|ll|'| | |\t|\u00a0|\n|\r|/|.|(|7|4242|½|闸|。|\u0301|क|😀|\xff|\xe9\x97|"+string(utf8.RuneError), "|")
	random := rand.New(rand.NewPCG(5, 6))
	for range 3000 {
		var text string
		for range random.IntN(16) {
			text += alphabet[random.IntN(len(alphabet))]
		}
		for _, table := range tables {
			checkCount(t, table(), text)
		}
	}
}

func TestKindsOfTokens(t *testing.T) {
	for want, tokens := range [kinds][]string{
		kindASCII:   {"a", " the", "HTTP", " ", "  ", ".", " (", " 7"},
		kindDigits:  {"7", "042"},
		kindOther:   {"闸", " é", "\xff", ".\xe9"},
		kindCluster: {".Name", ") {\n", "   ", " a_b", "'s"},
	} {
		for _, token := range tokens {
			if got := kindOf(token); got != kind(want) {
				t.Errorf("%q is of kind %d, want %d", token, got, want)
			}
		}
	}
}

// BenchmarkCount reports speed as a multiple of tiktoken's alone.
func BenchmarkCount(b *testing.B) {
	for name, table := range tables {
		for sort, sample := range map[string]string{"English": english, "Chinese": chinese, "code": code} {
			text := strings.Repeat(sample, maxPart/len(sample))
			b.Run(name+"/"+sort, func(b *testing.B) {
				var ours, theirs time.Duration
				for table := table(); b.Loop(); {
					start := time.Now()
					table.count(text)
					ours += time.Since(start)
					start = time.Now()
					table.encoder.EncodeOrdinary(text)
					theirs += time.Since(start)
				}
				b.ReportMetric(float64(theirs)/float64(ours), "x-tiktoken")
				b.ReportMetric(float64(ours)/float64(b.N), "ns/op")
			})
		}
	}
}
