package mcp

import (
	"context"
	"errors"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

// callCost is the fuel for one call, whatever its size.
const callCost = 1024

type tool struct {
	server     *Server
	remoteName string
	def        abi.ToolDef
}

// Spec never promises ReadOnly: a server's annotations are only its own word.
func (t *tool) Spec() host.ToolSpec { return host.ToolSpec{ToolDef: t.def} }

func (t *tool) Call(ctx context.Context, call host.Call) (host.Output, error) {
	if err := charge(call, callCost+len(call.Args)); err != nil {
		return host.Output{}, err
	}
	s := t.server
	params := &sdk.CallToolParams{Name: t.remoteName}
	if len(call.Args) > 0 {
		params.Arguments = call.Args
	}
	limited, cancel := s.within(ctx, s.options.Timeout)
	defer cancel()
	result, err := s.request(limited, func(ctx context.Context) error {
		_, err := s.session.CallTool(ctx, params)
		return err
	})
	if err != nil {
		if ctx.Err() != nil {
			return host.Output{}, ctx.Err()
		}
		code := abi.ToolFailed
		if refused, ok := errors.AsType[*refusal](err); ok && refused.code == jsonrpc.CodeInvalidParams {
			code = abi.BadRequest
		}
		return host.Output{}, abi.Errorf(code, "the MCP server %s failed: %s", s.name, s.explain(err))
	}
	if err := charge(call, len(result)); err != nil {
		return host.Output{}, err
	}
	reply, err := s.reply(result)
	// There are no Sources, since a server may echo what an agent wrote.
	return host.Output{ToolReply: reply}, err
}

func charge(call host.Call, units int) error {
	if call.Meter == nil {
		return nil
	}
	return call.Meter(int64(units))
}
