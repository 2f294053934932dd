package openai_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

func usageEvent(usage string) string { return `{"choices":[],"usage":` + usage + `}` }

func TestUsage(t *testing.T) {
	const base = `{"prompt_tokens":10,"completion_tokens":2`
	for usage, want := range map[string]*host.TokenUsage{
		base + `}`:                   {Prompt: 10, Completion: 2},
		base + `.0}`:                 {Prompt: 10, Completion: 2},
		base + `,"total_tokens":50}`: {Prompt: 10, Completion: 40},
		base + `,"completion_tokens_details":{"reasoning_tokens":1}}`:  {Prompt: 10, Completion: 2},
		base + `,"completion_tokens_details":{"reasoning_tokens":30}}`: {Prompt: 10, Completion: 32},
		base + `,"prompt_tokens_details":{"cached_tokens":8}}`:         {Prompt: 10, Completion: 2, Cached: 8},
		base + `,"prompt_cache_hit_tokens":6}`:                         {Prompt: 10, Completion: 2, Cached: 6},
		`{"prompt_tokens":900000,"completion_tokens":2}`:               {Prompt: 900000, Completion: 2},

		`null`: nil, `{}`: nil, `"many"`: nil,
		`{"prompt_tokens":0,"completion_tokens":0,"total_tokens":0}`:  nil,
		`{"prompt_tokens":10,"completion_tokens":0}`:                  nil,
		`{"prompt_tokens":10,"completion_tokens":-5}`:                 nil,
		`{"prompt_tokens":9223372036854775807,"completion_tokens":2}`: nil,
		base + `.5}`:                            nil,
		base + `,"total_tokens":1e999}`:         nil,
		base + `,"prompt_cache_hit_tokens":11}`: nil,
	} {
		got := completionOf(t, response{Body: events(hello, stop, usageEvent(usage), done)}, ask("?"))
		if !reflect.DeepEqual(got.Usage, want) || got.Message.Content != "hello" {
			t.Errorf("%s: usage %+v, want %+v", usage, got.Usage, want)
		}
	}
}

func TestUsageThatOutputFollowedIsOutOfDate(t *testing.T) {
	body := events(usageEvent(`{"prompt_tokens":10,"completion_tokens":1}`), hello, stop, done)
	if got := completionOf(t, response{Body: body}, ask("?")); got.Usage != nil {
		t.Errorf("usage = %+v", got.Usage)
	}
}

func TestThinkingThatUsesTheWholeCapIsNotAWholeReply(t *testing.T) {
	body := events(stop, usageEvent(`{"prompt_tokens":10,"completion_tokens":0,"total_tokens":110}`), done)
	if got := completionOf(t, response{Body: body}, ask("?")); got.FinishReason != abi.FinishLength || got.Usage.Completion != 100 {
		t.Errorf("completion = %+v", got)
	}
}

func TestOllamaDroppingText(t *testing.T) {
	english := strings.Repeat("word ", 4000)
	for name, test := range map[string]struct {
		fingerprint, text string
		prompt, cached    int
		dropped           bool
	}{
		"half was read":           {"fp_ollama", english, 2050, 0, true},
		"all was read":            {"fp_ollama", english, 4010, 0, false},
		"a thriftier tokenizer":   {"fp_ollama", english, 3000, 0, false},
		"a tokenizer for Hindi":   {"fp_ollama", strings.Repeat("क ", 4000), 2000, 0, false},
		"cached within the count": {"fp_ollama", english, 4010, 4000, false},
		"cached beside the count": {"fp_ollama", english, 10, 4000, false},
		"no count":                {"fp_ollama", english, 0, 0, false},
		"thinking left out":       {"fp_ollama", "<think>" + english + "</think>yes", 10, 0, false},
		"too short to drop":       {"fp_ollama", english[:2000], 10, 0, false},
		"another server":          {"fp_44709d6fcb", english, 10, 0, false},
	} {
		t.Run(name, func(t *testing.T) {
			last := fmt.Sprintf(`{"system_fingerprint":%q,"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":1,`+
				`"prompt_tokens_details":{"cached_tokens":%d}}}`, test.fingerprint, test.prompt, test.cached)
			prompt := ask("?")
			prompt.Messages = append(prompt.Messages, abi.Message{Role: abi.RoleAssistant, Content: test.text})
			got, err := complete(t, response{Body: events(hello, stop, last, done)}, prompt)
			if !test.dropped {
				if err != nil {
					t.Fatal(err)
				}
				return
			}
			wantError(t, err, host.ModelError{Message: "OLLAMA_CONTEXT_LENGTH", Setting: "window", ContextFull: true})
			if got.Usage == nil || got.Usage.Prompt != 2050 {
				t.Errorf("usage = %+v, want the work that was done", got.Usage)
			}
		})
	}
}
