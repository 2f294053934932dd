package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// A guard stands between the SDK and the wire, and lets only responses in. The
// SDK would queue a server's own requests and notifications without bound.
type guard struct {
	sdk.Connection
	server *Server
	// waiting maps the id of each request in progress to its exchange.
	waiting sync.Map
	closed  atomic.Bool
}

func (g *guard) Connect(ctx context.Context) (_ sdk.Connection, err error) {
	g.Connection, err = g.server.link.Connect(ctx)
	return g, err
}

func (g *guard) Write(ctx context.Context, message jsonrpc.Message) error {
	request, ok := message.(*jsonrpc.Request)
	e := exchangeOf(ctx)
	if !ok || e == nil {
		return g.Connection.Write(ctx, message)
	}
	if request.IsCall() {
		id := request.ID
		g.waiting.Store(id, e)
		context.AfterFunc(ctx, func() { g.waiting.Delete(id) })
	} else if request.Method == "notifications/cancelled" {
		defer e.markCancelled()
	}
	return g.Connection.Write(ctx, message)
}

func (g *guard) Read(ctx context.Context) (jsonrpc.Message, error) {
	for {
		message, err := g.Connection.Read(ctx)
		if err != nil {
			// When the SDK hangs up, its reason is the one to report.
			if !g.closed.Load() {
				g.server.end(g.brokenBy(err))
			}
			return nil, err
		}
		switch message := message.(type) {
		case *jsonrpc.Response:
			if e, found := g.waiting.LoadAndDelete(message.ID); found {
				e.(*exchange).response <- message
			}
			return message, nil
		case *jsonrpc.Request:
			if message.IsCall() {
				g.answer(message)
			}
		}
	}
}

func (g *guard) Close() error {
	g.closed.Store(true)
	return g.Connection.Close()
}

func (g *guard) brokenBy(err error) error {
	switch {
	case errors.Is(err, io.EOF):
		return errHungUp
	case strings.Contains(err.Error(), "maximum line length"): // The SDK does not export this error.
		return tooLarge(g.server.options.MaxMessageSize)
	}
	return fmt.Errorf("the connection broke: %w", err)
}

var errHungUp = errors.New("it closed the connection")

func tooLarge(limit int) error {
	return fmt.Errorf("it sent a message over the limit of %d bytes", limit)
}

// answer refuses everything but a ping. Nothing is read meanwhile, so a flood
// of requests slows only its sender.
func (g *guard) answer(request *jsonrpc.Request) {
	response := &jsonrpc.Response{ID: request.ID}
	if request.Method == "ping" {
		response.Result = json.RawMessage("{}")
	} else {
		response.Error = &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "this client offers no sampling, elicitation or roots"}
	}
	ctx, cancel := context.WithTimeout(g.server.life, g.server.options.Timeout)
	defer cancel()
	_ = g.Connection.Write(ctx, response) // A broken link shows in the next read.
}
