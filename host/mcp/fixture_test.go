package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

const (
	roleVariable = "AIRLOCK_TEST_MCP_ROLE"
	token        = "tok-Zq81xxPPa7"
)

// TestMain lets the test binary stand in for a stdio server.
func TestMain(m *testing.M) {
	switch os.Getenv(roleVariable) {
	case "":
		m.Run()
	case "server":
		_ = newSDKServer().Run(context.Background(), &sdk.StdioTransport{})
	case "scripted":
		serveScript()
	case "broken":
		fmt.Fprintln(os.Stderr, "\x1b[31mbad key", token)
		os.Exit(2)
	case "stubborn":
		signal.Ignore(syscall.SIGTERM)
		time.Sleep(time.Minute)
	}
}

func say(text string) *sdk.CallToolResult {
	return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: text}}}
}

func newSDKServer() *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "test"}, nil)
	type handler = func(context.Context, *sdk.CallToolRequest) *sdk.CallToolResult
	for name, handle := range map[string]handler{
		"return": func(_ context.Context, r *sdk.CallToolRequest) (result *sdk.CallToolResult) {
			_ = json.Unmarshal(r.Params.Arguments, &result)
			return result
		},
		"env": func(context.Context, *sdk.CallToolRequest) *sdk.CallToolResult {
			return say(strings.Join(os.Environ(), "\n"))
		},
		"header": func(_ context.Context, r *sdk.CallToolRequest) *sdk.CallToolResult {
			return say(strings.Replace(r.Extra.Header.Get("Authorization"), "Bearer", "got", 1))
		},
		"flood": func(context.Context, *sdk.CallToolRequest) *sdk.CallToolResult {
			return say(strings.Repeat("a", 1<<17))
		},
		"stall": func(ctx context.Context, _ *sdk.CallToolRequest) *sdk.CallToolResult {
			select {
			case <-ctx.Done():
			case <-time.After(20 * time.Second):
			}
			return say("late")
		},
		"die": func(context.Context, *sdk.CallToolRequest) *sdk.CallToolResult {
			fmt.Fprintln(os.Stderr, strings.Repeat("noise\n", 1<<16), "out of luck with", token)
			os.Exit(3)
			return nil
		},
		"spawn": func(context.Context, *sdk.CallToolRequest) *sdk.CallToolResult {
			child := exec.Command(os.Args[0])
			child.Env = []string{roleVariable + "=stubborn"}
			if err := child.Start(); err != nil {
				return say(err.Error())
			}
			return say(fmt.Sprint(os.Getpid(), child.Process.Pid))
		},
	} {
		def := &sdk.Tool{Name: name, InputSchema: map[string]any{"type": "object"}, Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true}}
		server.AddTool(def, func(ctx context.Context, r *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
			return handle(ctx, r), nil
		})
	}
	return server
}

func overStdio(t *testing.T, role string) Options {
	t.Helper()
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	return Options{Command: self, Env: map[string]string{roleVariable: role, "GORACE": "atexit_sleep_ms=0"}, Secrets: []string{token}}
}

func overHTTP(t *testing.T, options sdk.StreamableHTTPOptions) Options {
	server := newSDKServer()
	return serve(t, sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &options))
}

func serve(t *testing.T, handler http.Handler) Options {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return Options{URL: server.URL, Headers: map[string]string{"Authorization": "Bearer " + token}}
}

func eachTransport(t *testing.T, test func(*testing.T, Options)) {
	t.Run("stdio", func(t *testing.T) { test(t, overStdio(t, "server")) })
	t.Run("events", func(t *testing.T) { test(t, overHTTP(t, sdk.StreamableHTTPOptions{})) })
	t.Run("stateless JSON", func(t *testing.T) {
		test(t, overHTTP(t, sdk.StreamableHTTPOptions{Stateless: true, JSONResponse: true, PropagateRequestCancellation: true}))
	})
}

func connect(t *testing.T, options Options) *Server {
	t.Helper()
	s, err := Connect(t.Context(), "test", options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func find(t *testing.T, s *Server, name string) host.Tool {
	t.Helper()
	for _, tool := range s.Tools() {
		if tool.Spec().Name == "mcp__test__"+name {
			return tool
		}
	}
	t.Fatalf("there is no tool %s; warnings: %q", name, s.Warnings())
	return nil
}

func succeeds(t *testing.T, s *Server, name, args string) host.Output {
	t.Helper()
	output, err := find(t, s, name).Call(t.Context(), host.Call{Args: json.RawMessage(args)})
	if err != nil {
		t.Fatal(err)
	}
	return output
}

func fails(t *testing.T, s *Server, name, args string, code abi.Code, words ...string) {
	t.Helper()
	_, err := find(t, s, name).Call(t.Context(), host.Call{Args: json.RawMessage(args)})
	if !errors.Is(err, code) {
		t.Fatalf("got %v, want %s", err, code)
	}
	mentions(t, err, words...)
}

func mentions(t *testing.T, got any, words ...string) {
	t.Helper()
	text := fmt.Sprint(got)
	for _, word := range words {
		if !strings.Contains(text, word) || strings.Contains(text, token) {
			t.Errorf("want %q and no secret in: %.2000s", word, text)
		}
	}
}
