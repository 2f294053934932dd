package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"

	goopenai "github.com/sashabaranov/go-openai"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/internal/benchmark/chat"
)

const chatReply = "That is noted. Please go on."

// A talker makes the calls of a conversation.
type talker func(context.Context, chat.Conversation) error

// modelCalls times a call in a growing conversation, from one request's arrival at the
// server to the next. That takes in all that a client does before a call and after it.
func modelCalls(ctx context.Context, b *bench) (rows []row, _ error) {
	text, err := readProse(ctx)
	if err != nil {
		return nil, err
	}
	l := &listener{bench: b, prose: text}
	url := b.serve(l.answer)
	onAirlock := func(entry string, journal bool) func() (talker, error) {
		return sync.OnceValues(func() (talker, error) {
			a, err := b.loadChat(ctx, entry, url, journal)
			return func(ctx context.Context, c chat.Conversation) error {
				return a.do(ctx, jobOf(c, chat.Output{Answer: chatReply}))
			}, err
		})
	}
	prebuilt, journaled, onSDK := onAirlock("prebuilt", false), onAirlock("prebuilt", true), onAirlock("sdk", false)
	direct := func() (talker, error) { return talkDirectly(url), nil }

	var all []*contender
	for _, size := range []struct {
		name                  string
		tokens, conversations int
	}{{"4,000", 4000, b.size(8, 1)}, {"100,000", 100_000, b.size(2, 1)}} {
		timing := func(start func() (talker, error), later int) func() (trial, error) {
			return func() (trial, error) {
				talk, err := start()
				return l.timeCalls(talk, size.tokens, later, size.conversations), err
			}
		}
		later := b.size(15, 2)
		host := ours("Airlock's host", timing(prebuilt, later))
		recorded := ours("The host with SQLite", timing(journaled, later))
		whole := ours("The host and a Go SDK guest", timing(onSDK, later))
		first := ours("Its first call, all text new", timing(prebuilt, 0))
		client := peer("go-openai", timing(direct, later))
		what := "A model call at " + size.name + " tokens"
		all = append(all, host, recorded, whole, first, client)
		rows = append(rows,
			row{what, host, client, addedTime, 0},
			row{what, recorded, client, addedTime, 0},
			row{what, whole, client, addedTime, 0},
			row{what, host, first, faster, 0})
	}
	return rows, b.race(ctx, all...)
}

// A listener is the server's side of one conversation at a time.
type listener struct {
	*bench
	prose *prose

	mu       sync.Mutex
	arrivals []float64
	expected int
	lastBody []byte
}

func (l *listener) answer(body []byte) goopenai.ChatCompletionMessage {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.arrivals = append(l.arrivals, l.now()); len(l.arrivals) == l.expected {
		l.lastBody = slices.Clone(body)
	}
	return goopenai.ChatCompletionMessage{Content: chatReply}
}

// timeCalls gives the mean time of so many later calls, or with none, of the first.
func (l *listener) timeCalls(talk talker, tokens, later, conversations int) trial {
	timed := max(later, 1)
	return trial(func(ctx context.Context) (seconds float64, _ error) {
		for range conversations {
			arrivals, err := l.hear(ctx, talk, l.prose.conversation(tokens, later, chatReply))
			if err != nil {
				return 0, err
			}
			last := len(arrivals) - 1
			seconds += arrivals[last] - arrivals[last-timed]
		}
		return seconds, nil
	}).per(conversations * timed)
}

// hear returns when each call arrived, and checks that the last had the whole conversation.
func (l *listener) hear(ctx context.Context, talk talker, c chat.Conversation) ([]float64, error) {
	l.mu.Lock()
	l.arrivals, l.expected, l.lastBody = nil, len(c.Calls), nil
	l.mu.Unlock()
	if err := talk(ctx, c); err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	var last abi.Chat
	same := func(a, b abi.Message) bool { return a.Role == b.Role && a.Content == b.Content }
	if len(l.arrivals) != len(c.Calls) || json.Unmarshal(l.lastBody, &last) != nil || !slices.EqualFunc(last.Messages, c.Messages, same) {
		return nil, fmt.Errorf("the server got %d calls for %d, or not the conversation that was sent", len(l.arrivals), len(c.Calls))
	}
	return l.arrivals, nil
}

// talkDirectly streams, as Airlock does.
func talkDirectly(url string) talker {
	config := goopenai.DefaultConfig("")
	config.BaseURL = url
	client := goopenai.NewClientWithConfig(config)
	return func(ctx context.Context, c chat.Conversation) error {
		var messages []goopenai.ChatCompletionMessage
		for _, message := range c.Messages {
			messages = append(messages, goopenai.ChatCompletionMessage{Role: message.Role, Content: message.Content})
		}
		for _, count := range c.Calls {
			request := goopenai.ChatCompletionRequest{Model: modelName, Messages: messages[:count], StreamOptions: &goopenai.StreamOptions{IncludeUsage: true}}
			if err := (job{want: []byte(chatReply)}).check(streamed(ctx, client, request)); err != nil {
				return err
			}
		}
		return nil
	}
}

func streamed(ctx context.Context, client *goopenai.Client, request goopenai.ChatCompletionRequest) (text []byte, _ error) {
	stream, err := client.CreateChatCompletionStream(ctx, request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = stream.Close() }()
	for {
		chunk, err := stream.Recv()
		if errors.Is(err, io.EOF) {
			return text, nil
		} else if err != nil {
			return nil, err
		}
		for _, choice := range chunk.Choices {
			text = append(text, choice.Delta.Content...)
		}
	}
}
