package mcpserver

import (
	"context"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/airlock/airlock/abi"
)

// sessionless is the first version of the protocol in which a server sends no requests.
// It returns what it needs to know, and the client calls again.
const sessionless = "2026-07-28"

func (t *tool) call(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	ctx, release := t.server.whileConnected(ctx, request)
	defer release()
	var r *run
	var err error
	if request.Params.RequestState != "" {
		r, err = t.unpark(request.Params)
	} else {
		r, err = t.begin(request)
	}
	if err != nil {
		return t.reply(t.failure(err)), nil
	}
	return t.attend(ctx, request, r), nil
}

func (t *tool) begin(request *mcp.CallToolRequest) (*run, error) {
	var args arguments
	if raw := request.Params.Arguments; len(raw) > 0 {
		if err := abi.Decode(raw, &args); err != nil {
			return nil, abi.Failf(abi.InvalidBrief, "the arguments are not a brief: %.500v", err)
		}
	}
	if err := args.check(); err != nil {
		return nil, err
	}
	return t.start(args, canElicit(request.ClientCapabilities()))
}

func canElicit(client *mcp.ClientCapabilities) bool {
	return client != nil && client.Elicitation != nil && (client.Elicitation.Form != nil || client.Elicitation.URL == nil)
}

// attend stays with a run until it ends, or needs the client to call again.
// Only this goroutine waits for the client to read.
func (t *tool) attend(ctx context.Context, request *mcp.CallToolRequest, r *run) *mcp.CallToolResult {
	leave := context.AfterFunc(ctx, r.cancel)
	defer leave()
	ticker := time.NewTicker(progressInterval)
	defer ticker.Stop()
	for {
		select {
		case <-r.done:
			return t.reply(r.result, r.notes()...)
		case now := <-ticker.C:
			if token := request.Params.GetProgressToken(); token != nil {
				if update := r.progress.update(now); update != nil {
					update.ProgressToken = token
					_ = request.Session.NotifyProgress(ctx, update)
				}
			}
		case p := <-r.prompts:
			if request.ProtocolVersion() < sessionless {
				go t.elicit(ctx, request.Session, p)
			} else if leave() {
				return t.park(r, p)
			}
		}
	}
}

func (t *tool) elicit(ctx context.Context, session *mcp.ServerSession, p *prompt) {
	// The request needs the call's context, to go out on the call's stream.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(p.wanted, cancel)()
	filled, err := session.Elicit(ctx, p.form)
	if err != nil && ctx.Err() == nil {
		t.server.options.Logger.Warn("the client did not ask its user", "tool", t.name, "error", err)
	}
	p.filled <- filled
}
