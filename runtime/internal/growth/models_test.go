//go:build unix

package growth

import (
	"fmt"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/offline"
	"github.com/airlock/airlock/host/openai"
	"github.com/airlock/airlock/host/openai/openaitest"
	"github.com/airlock/airlock/runtime"
)

var modelJobs = []job{
	{"model/calls", 300, "calls, each with one new sentence", func(l *lab, n int) func() {
		return l.start(runtime.Options{}).play(listOf(n, func(int) abi.Request { return chat(l.sentence()) })...)
	}},
	{"model/context", 20, "KB of prompt, sent 30 times with a new last sentence", func(l *lab, n int) func() {
		context := l.prose(1000 * n)
		return l.start(runtime.Options{}).play(listOf(30, func(int) abi.Request { return chat(context, l.sentence()) })...)
	}},
	{"model/conversation", 800, "KB sent in all, by a history that gains 500 bytes a call", func(l *lab, n int) func() {
		var history []string
		var calls []abi.Request
		for sent := 0; sent < 1000*n; sent += 500 * len(history) {
			history = append(history, l.prose(500)[:500])
			calls = append(calls, chat(history...))
		}
		return l.start(runtime.Options{}).play(calls...)
	}},
	{"model/stream", 10, "KB of a reply, word by word over HTTP", func(l *lab, n int) func() {
		reply := openaitest.Response{Content: l.prose(1000 * n)}
		server := openaitest.NewServer(l, func(openaitest.Request) openaitest.Response { return reply })
		request := chat("Write.")
		request.MaxTokens = 100_000
		return l.start(runtime.Options{Model: must(openai.New(openai.Options{Model: instantName, BaseURL: server.URL}))}).play(request)
	}},
	{"tokens/prose", 25, "KB", func(l *lab, n int) func() {
		return l.start(runtime.Options{}).play(count(l.prose(1000 * n)))
	}},
	{"tokens/unbroken", 25, "KB of letters with no space", func(l *lab, n int) func() {
		letters := listOf(1000*n, func(int) byte { return 'a' + byte(l.random.IntN(26)) })
		return l.start(runtime.Options{}).play(count(string(letters)))
	}},
	{"offline/questions", 400, "questions on as many sentences that all match", func(l *lab, n int) func() {
		text, questions := listOf(n, numbered("The pump at well %d lifts water. ")), listOf(n, func(i int) string {
			return fmt.Sprintf("%d. Which pump lifts water?\n", i+1)
		})
		return l.askOffline(strings.Join(text, "") + "\n\nQuestions:\n" + strings.Join(questions, ""))
	}},
	{"offline/odd-text", 15, "KB of each of 8 texts that have no proper sentences", func(l *lab, n int) func() {
		units := []string{"x", "A. ", "a.", "a. \" ", "pump\n", "a.[1]", "泵", "a\u0301\u0323"}
		return l.askOffline(listOf(len(units), func(i int) string {
			return strings.Repeat(units[i], 1000*n/len(units[i])) + "\n\nQuestion: a pump"
		})...)
	}},
}

// askOffline calls the model itself, since counting the prompts' tokens would take longer.
func (l *lab) askOffline(prompts ...string) func() {
	countBytes := func(text string) int64 { return int64(len(text) / 4) }
	return func() {
		for _, prompt := range prompts {
			must(offline.New().Complete(l.ctx, host.Prompt{Chat: chat(prompt).Chat, Count: countBytes}))
		}
	}
}
