// Package mcp offers the tools of a Model Context Protocol server to agents,
// over stdio or streamable HTTP. Start with [Connect].
package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/internal/secret"
)

// A Server is a connection to one MCP server. It is safe for concurrent use.
type Server struct {
	name     string
	options  Options
	redactor *secret.Redactor

	link    link
	session *sdk.ClientSession
	// life ends, with the reason as its cause, when no call can succeed any more.
	life      context.Context
	end       context.CancelCauseFunc
	closeOnce sync.Once

	tools    []host.Tool
	warnings []string
}

// A link is the way to a server: a process or an HTTP endpoint.
type link interface {
	sdk.Transport
	// explain adds what the link knows of a failure to its description.
	explain(failure string) string
	// close may be called more than once.
	close()
}

var errClosed = errors.New("it has been closed")

// Connect starts or reaches a server and lists its tools. The name goes into
// theirs: up to 32 ASCII letters and digits, with single '_' or '-' between them.
// The context bounds only this call; the server lasts until [Server.Close].
func Connect(ctx context.Context, name string, options Options) (*Server, error) {
	if !validServerName(name) {
		return nil, fmt.Errorf("an MCP server cannot be named %.40q: use up to 32 letters and digits, with single _ or - between them", name)
	}
	options, err := options.withDefaults()
	if err != nil {
		return nil, fmt.Errorf("the MCP server %s: %w", name, err)
	}
	s := &Server{name: name, options: options, redactor: options.redactor()}
	s.life, s.end = context.WithCancelCause(context.Background())
	if err := s.start(ctx); err != nil {
		s.end(errClosed)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		return nil, fmt.Errorf("the MCP server %s did not start: %w", name, s.redactor.Error(err))
	}
	return s, nil
}

func (s *Server) start(ctx context.Context) (err error) {
	if s.options.URL != "" {
		s.link, err = newEndpoint(s.options)
	} else {
		s.link, err = startProcess(s.options, s.redactor, s.end)
	}
	if err != nil {
		return err
	}
	// Stopping the process is what frees a write that it never reads.
	ctx, cancel := s.within(ctx, s.options.StartTimeout)
	defer cancel()
	keep := context.AfterFunc(ctx, s.link.close)
	if err = s.handshake(ctx); err == nil {
		err = s.listTools(ctx)
	}
	if keep() && err == nil {
		return nil
	}
	err = errors.New(s.explain(cmp.Or(context.Cause(ctx), context.Cause(s.life), err)))
	_ = s.Close() // The first failure is the one to report.
	return err
}

func (s *Server) handshake(ctx context.Context) (err error) {
	client := sdk.NewClient(&sdk.Implementation{Name: "airlock", Version: "1"}, &sdk.ClientOptions{
		// The default offers roots.
		Capabilities:   &sdk.ClientCapabilities{},
		MultiRoundTrip: &sdk.MultiRoundTripOptions{Disabled: true},
	})
	if remote, ok := s.link.(*endpoint); ok {
		client.AddSendingMiddleware(remote.learnVersion)
	}
	s.session, err = client.Connect(ctx, &guard{server: s}, nil)
	return err
}

// Tools returns the tools that the server had when it was connected, each named
// mcp__server__tool.
func (s *Server) Tools() []host.Tool { return slices.Clone(s.tools) }

// Warnings says which tools were left out, renamed or had their descriptions
// cut. Show them to the operator.
func (s *Server) Warnings() []string { return slices.Clone(s.warnings) }

// Close fails the calls in progress and ends the session. It ends a stdio
// server's process, and those that it started.
func (s *Server) Close() (err error) {
	s.closeOnce.Do(func() {
		alive := s.life.Err() == nil
		s.end(errClosed)
		if _, local := s.link.(*process); local {
			s.link.close()
			alive = false
		}
		if s.session != nil {
			if failure := s.session.Close(); failure != nil && alive {
				err = fmt.Errorf("the MCP server %s did not end its session: %s", s.name, s.explain(failure))
			}
		}
		s.link.close()
	})
	return err
}
