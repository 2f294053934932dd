package tokens

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/pkoukk/tiktoken-go"
	loader "github.com/pkoukk/tiktoken-go-loader"
)

const (
	english = "The lock keeper's daughter opened the upper gates at dawn, and the barges didn't wait.\n" +
		"Each carried forty tons of gravel for the new road through the valley.\n\n"
	chinese = "守闸人的女儿在黎明时打开了上游的闸门，驳船没有等待。每条船都装着修建山谷新路所需的碎石。\n"
	code    = "func (q *Queue[T]) Pop() (T, bool) {\r\n\tif q.n == 0 { // HTTPServer's 12345\n\t\treturn zero, false\n\t}\n}\n// ----\n"
)

// One model for each table.
var models = []string{"gpt-4", "gpt-4o"}

func TestModelNames(t *testing.T) {
	for _, group := range []struct {
		table func() *table
		exact bool
		names string
	}{
		{cl100k, true, "offline-bm25 gpt-4 GPT-4-Turbo gpt-4-0613 gpt-3.5-turbo azure/gpt-35-turbo"},
		{o200k, true, "gpt-4o OpenAI/GPT-4o-mini gpt-4.1 gpt-4.5-preview gpt-5 gpt-5.2-codex gpt-6 o1 o3-pro " +
			"openrouter/openai/o4-mini chatgpt-4o-latest codex-mini-latest ft:gpt-4o-mini:acme::x1"},
		{o200k, false, "openai/gpt-oss-20b gpt-oss:120b"},
		{cl100k, false, "llama3.2 HuggingFaceTB/SmolLM2-135M-Instruct gpt4all gpt-j-6b gpt-6b olmo2 o200k openai/ /"},
	} {
		for name := range strings.FieldsSeq(group.names) {
			if c := NewCounter(name, false); c.exact != group.exact || c.table() != group.table() {
				t.Errorf("%s: exact = %v, on the right table = %v", name, c.exact, c.table() == group.table())
			}
		}
	}
}

func TestTextEqualsTiktoken(t *testing.T) {
	texts := []string{"", "<|endoftext|>", "a\xffb"}
	for _, sample := range []string{english, chinese, code} {
		texts = append(texts, strings.Repeat(sample, 2*maxPart/len(sample)))
	}
	// Counting through tiktoken's own set-up checks our copies of its patterns.
	tiktoken.SetBpeLoader(loader.NewOfflineLoader())
	for _, model := range models {
		reference, err := tiktoken.EncodingForModel(model)
		if err != nil {
			t.Fatal(err)
		}
		counter := NewCounter(model, false)
		check := func(t *testing.T, text string) {
			if got, want := counter.Text(text), int64(len(reference.EncodeOrdinary(text))); got != want {
				t.Errorf("%s counts %d tokens in %.40q, want %d", model, got, text, want)
			}
		}
		for _, text := range texts {
			check(t, text)
		}
		t.Run(model+" on articles", func(t *testing.T) {
			paths, _ := filepath.Glob("../../../shared/data/sources/*/*.md")
			if len(paths) == 0 {
				t.Skip("../shared/data/sources is absent")
			}
			for _, path := range paths {
				text, err := os.ReadFile(path)
				if err != nil {
					t.Fatal(err)
				}
				check(t, string(text))
			}
		})
	}
}

type forbiddenLoader struct{ t *testing.T }

func (l forbiddenLoader) LoadTiktokenBpe(url string) (map[string]int, error) {
	l.t.Errorf("the process-wide loader was asked for %s", url)
	return nil, os.ErrPermission
}

func TestTablesLoadWithoutTheProcessWideLoader(t *testing.T) {
	tiktoken.SetBpeLoader(forbiddenLoader{t})
	// No other test loads this table, so tiktoken cannot have it in its cache.
	loaded, err := loadTable(tiktoken.MODEL_R50K_BASE, cl100kPattern)
	if err != nil {
		t.Fatal(err)
	}
	if got := loaded.count("hello world").tokens(); got != 2 {
		t.Errorf("counted %d tokens, want 2", got)
	}
}

func TestConcurrentUse(t *testing.T) {
	counter := NewCounter("local", false)
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			counter.Load()
			count, err := counter.Conversation().Prompt(userChat(english), nil, nil)
			counter.Learn(count, 2*count.Plain)
			if want := counter.Text(english) + messageFraming + replyFraming; err != nil || count.Plain != want {
				t.Errorf("Plain = %d, %v; want %d", count.Plain, err, want)
			}
			if got := counter.Estimate(1000); got <= 1000 {
				t.Errorf("Estimate(1000) = %d after a higher report", got)
			}
		})
	}
	group.Wait()
}
