package builtin_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host/openai/openaitest"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/journal"
)

// wantSmallRequests checks each prompt and its cap together.
func (l *lab) wantSmallRequests() {
	l.t.Helper()
	for _, c := range l.model.calls {
		size := c.MaxTokens
		for _, message := range c.Messages {
			size += c.Count(message.Content)
		}
		if size > 4000 {
			l.t.Fatalf("a request took %d tokens", size)
		}
	}
}

func lineOf(text, words string) int {
	before, _, _ := strings.Cut(text, words)
	return 1 + strings.Count(before, "\n")
}

func TestAFileFarLargerThanTheWindow(t *testing.T) {
	for name, end := range map[string]string{"paragraphs": "\n\n", "lines": "\n", "one line": " "} {
		t.Run(name, func(t *testing.T) {
			text := bridgeFact + end + filler(3000, end) + ferryFact
			l := offlineLab(t, map[string]string{"big.txt": text})
			got := l.ask(bridgeQuestion, ferryQuestion)
			got.wantQuote(0, "big.txt", 1, bridgeFact)
			got.wantQuote(1, "big.txt", lineOf(text, ferryFact), ferryFact)
			l.wantSmallRequests()
			if read := l.model.calls[0].Count(text); got.Usage.TotalTokens < read || got.Usage.TotalTokens > read*3/2 || got.Truncated {
				t.Errorf("a file of %d tokens took %d: %v", read, got.Usage.TotalTokens, got)
			}
		})
	}
}

// firstPage returns how many bytes of the only file came in a reader's first page.
func firstPage(t *testing.T, records journal.Journal, run string) int {
	for frame, err := range records.Frames(t.Context(), must(records.Records(t.Context(), run))[1].Writer) {
		var reply abi.Reply[struct{ Data struct{ Text string } }]
		if json.Unmarshal(must(frame, err).Outcome.Reply, &reply) == nil && reply.OK != nil && reply.OK.Data.Text != "" {
			return len(reply.OK.Data.Text)
		}
	}
	t.Fatal("the reader read no page")
	return 0
}

// Each case finds the boundaries in a text without the answer, and then writes
// the answer over the text at each of them.
func TestAnswersOnBoundaries(t *testing.T) {
	wrapped := strings.ReplaceAll(bridgeFact, " ", "\n")
	for name, c := range map[string]struct{ text, fact string }{
		"wrapped lines":  {strings.ReplaceAll(filler(400, " "), " ", "\n"), wrapped},
		"one line":       {filler(800, " "), bridgeFact},
		"no punctuation": {strings.ReplaceAll(filler(800, " "), ".", ""), strings.TrimSuffix(bridgeFact, ".")},
		"abbreviation":   {filler(800, " "), "The Holm bridge was built by Dr. Ingrid Maurer."},
	} {
		t.Run(name, func(t *testing.T) {
			records := journal.NewMemory(256 << 20)
			// This model quotes the fact when one prompt holds the whole of it.
			flatFact := strings.Join(strings.Fields(c.fact), " ")
			model := served(t, func(request openaitest.Request) openaitest.Response {
				if strings.Contains(strings.Join(strings.Fields(request.Messages[1].Content), " "), flatFact) {
					return openaitest.Response{Content: fmt.Sprintf("1. Maurer | %q", flatFact)}
				}
				return openaitest.Response{Content: "NONE"}
			})
			dir := folder(t, map[string]string{"big.txt": c.text})
			l := newLab(t, dir, runtime.Options{Model: model, Journal: records})
			page := firstPage(t, records, l.ask(bridgeQuestion).RunID)
			part := strings.Index(l.model.calls[0].Messages[1].Content, "\n\nQuestions:")
			for _, boundary := range []int{part, page} {
				for _, back := range []int{0, 12, 34, len(c.fact)} {
					at := boundary - back
					text := c.text[:at-1] + " " + c.fact + " " + c.text[at+len(c.fact)+1:]
					write(t, dir, "big.txt", text)
					l.ask(bridgeQuestion).wantQuote(0, "big.txt", lineOf(text, c.fact), c.fact)
				}
			}
		})
	}
}

func TestAnEnormousLineWithoutSpaces(t *testing.T) {
	noise := strings.Repeat("仓库里有苹果和面粉", 2500)
	l := offlineLab(t, map[string]string{"line.txt": "标题\n" + noise + "灯塔由林秀英设计" + noise, "letters.txt": strings.Repeat("a", 200_000)})
	got := l.ask("灯塔由谁设计？")
	got.want(abi.Done, 2, 0, 0)
	got.wantQuote(0, "line.txt", 2, "林秀英")
	l.wantSmallRequests()
}

func TestManyFilesWithFindings(t *testing.T) {
	files := map[string]string{"z.md": bridgeFact}
	for i := range 70 {
		files[fmt.Sprintf("%02d.md", i)] = fmt.Sprintf("On day %d we crossed the Holm bridge %s.", i, strings.Repeat("and walked along, ", 45))
	}
	l := offlineLab(t, files)
	l.ask(bridgeQuestion).wantQuote(0, "z.md", 1, bridgeFact)
	l.wantSmallRequests()
}
