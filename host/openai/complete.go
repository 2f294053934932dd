package openai

import (
	"context"
	"errors"
	"io"
	"time"

	goopenai "github.com/sashabaranov/go-openai"

	"github.com/airlock/airlock/host"
)

// Once the outcome is known, what is still to come earns only a short wait.
const (
	// trailerWait is for the usage after a finish reason, or an error's body.
	trailerWait = 10 * time.Second
	// drainWait is for the end of the body after [DONE].
	drainWait = time.Second
)

var errStalled = errors.New("stalled")

// Complete makes one attempt. Its error is ctx's own or a [*host.ModelError],
// and comes with whatever the server had produced by then.
func (m *Model) Complete(ctx context.Context, prompt host.Prompt) (host.Completion, error) {
	if prompt.Count == nil {
		prompt.Count = func(text string) int64 { return int64(len(text)+3) / 4 }
	}
	request, err := newRequest(m.name, prompt, m.dialect.current())
	if err != nil {
		return host.Completion{}, &host.ModelError{Message: "the prompt cannot be sent: " + err.Error(), Unbilled: true}
	}

	attemptCtx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	a := &attempt{model: m, path: "/chat/completions", prompt: prompt, request: request, reply: newReply(prompt)}
	a.watchdog = time.AfterFunc(m.stallTimeout, func() { cancel(errStalled) })
	defer a.watchdog.Stop()

	err = a.run(attemptCtx)
	completion := a.reply.completion(err == nil)
	switch {
	case ctx.Err() != nil:
		return completion, ctx.Err()
	case err == nil && a.reply.fromOllama:
		return completion, checkNothingDropped(prompt, completion.Usage)
	case err == nil:
		return completion, nil
	case errors.Is(context.Cause(attemptCtx), errStalled) && !isComplaint(err):
		err = errStalled
	}
	return completion, a.explain(err)
}

// An attempt is the state of one call to Complete or Embed.
type attempt struct {
	model    *Model
	path     string
	prompt   host.Prompt
	request  *request
	reply    *reply
	watchdog *time.Timer

	connection connection
	// events is nil until the server has accepted the request.
	events *eventReader
}

func (a *attempt) run(ctx context.Context) error {
	config := goopenai.DefaultConfig(a.model.apiKey)
	config.BaseURL = a.model.address()
	config.HTTPClient = a
	stream, err := goopenai.NewClientWithConfig(config).CreateChatCompletionStream(ctx, a.request.standard)
	if err != nil {
		return err
	}
	defer stream.Close() //nolint:errcheck // The outcome is known by then.

	for !a.reply.cut {
		event, err := stream.RecvRaw()
		if err != nil {
			return a.end(err)
		}
		progressed, err := a.reply.add(event)
		switch {
		case err != nil:
			return err
		case progressed && a.reply.finishReason != "":
			a.waitAtMost(trailerWait)
		case progressed:
			a.watchdog.Reset(a.model.stallTimeout)
		}
	}
	return nil
}

// end judges a stream that gave no next event. go-openai reports a whole
// stream and a cut one with the same io.EOF.
func (a *attempt) end(err error) error {
	switch {
	case a.events.done:
		a.waitAtMost(drainWait)
		a.events.drain()
		return a.reply.check()
	case a.reply.finishReason != "" && isBreak(err):
		return a.reply.check() // Only the usage is lost.
	case errors.Is(err, io.EOF):
		return io.ErrUnexpectedEOF
	}
	return err
}

func (a *attempt) waitAtMost(wait time.Duration) {
	a.watchdog.Reset(min(wait, a.model.stallTimeout))
}
