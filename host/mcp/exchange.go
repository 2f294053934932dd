package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// An exchange is one request in progress. It travels in the request's context,
// past the SDK, to the layers that see the wire.
type exchange struct {
	// response receives the answer as the server wrote it. The SDK's own decoding
	// rounds large numbers, and fails on a kind of content that it does not know.
	response chan *jsonrpc.Response
	abort    context.CancelCauseFunc
	// markCancelled says that the server has been told to stop.
	markCancelled func()
}

// cancelWait is how long a cancelled call waits for the server to be told.
const cancelWait = 250 * time.Millisecond

type exchangeKey struct{}

func exchangeOf(ctx context.Context) *exchange {
	e, _ := ctx.Value(exchangeKey{}).(*exchange)
	return e
}

// request runs send, which makes one request through the SDK, and returns the result.
func (s *Server) request(ctx context.Context, send func(context.Context) error) (json.RawMessage, error) {
	if s.life.Err() != nil {
		return nil, context.Cause(s.life)
	}
	ctx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	told := make(chan struct{})
	e := &exchange{make(chan *jsonrpc.Response, 1), abort, sync.OnceFunc(func() { close(told) })}
	// The SDK's write to a full pipe ignores the context.
	sent := make(chan error, 1)
	go func() { sent <- send(context.WithValue(ctx, exchangeKey{}, e)) }()
	var err error
	select {
	case err = <-sent:
	case <-ctx.Done():
	}
	select {
	case response := <-e.response:
		if refused, ok := errors.AsType[*jsonrpc.Error](response.Error); ok {
			return nil, &refusal{refused.Code, refused.Message}
		}
		if ctx.Err() == nil || response.Error == nil {
			return response.Result, response.Error
		}
	default:
	}
	// The SDK sends the cancellation in the background. A Close that follows at once
	// would lose it, and leave the server working.
	if ctx.Err() != nil && s.life.Err() == nil {
		select {
		case <-told:
		case <-time.After(cancelWait):
		}
	}
	for _, cause := range []error{context.Cause(s.life), context.Cause(ctx), err} {
		if cause != nil {
			return nil, cause
		}
	}
	return nil, errors.New("it sent no answer")
}

// A refusal is an error that the server chose to send.
type refusal struct {
	code    int64
	message string
}

func (r *refusal) Error() string {
	return fmt.Sprintf("it answered with error %d: %s", r.code, r.message)
}

// within returns a context that also ends with the timeout and with the server.
func (s *Server) within(ctx context.Context, timeout time.Duration) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	timer := time.AfterFunc(timeout, func() { cancel(fmt.Errorf("it did not answer within %s", timeout)) })
	unlink := context.AfterFunc(s.life, func() { cancel(context.Cause(s.life)) })
	return ctx, func() {
		timer.Stop()
		unlink()
		cancel(nil)
	}
}

// explain describes a failure in bounded text with no secret in it.
func (s *Server) explain(err error) string {
	text := s.redactor.Text(err.Error())
	if _, refused := errors.AsType[*refusal](err); !refused && !errors.Is(err, errClosed) {
		text = s.link.explain(text)
	}
	text, _ = cut(text, maxErrorBytes)
	return printable(text)
}
