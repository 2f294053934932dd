package mcpserver

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/openai"
	"github.com/airlock/airlock/host/openai/openaitest"
	bounded "github.com/airlock/airlock/internal/schema"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/internal/guesttest"
	"github.com/airlock/airlock/runtime/journal"
)

const token = "a-token-for-the-tests"

// A world is one runtime, so that the puppet is compiled once.
type world struct {
	runtime *runtime.Runtime
	relay   Relay
	journal journal.Journal
	model   *openaitest.Server
	puppet  abi.Agent
	// hanging has the context of each model request that says "hang".
	hanging chan context.Context
}

type stamp struct{}

func (stamp) Spec() host.ToolSpec { return host.ToolSpec{ToolDef: abi.ToolDef{Name: "stamp"}} }

func (stamp) Call(context.Context, host.Call) (host.Output, error) {
	return host.Output{ToolReply: abi.ToolReply{Text: "stamped"}}, nil
}

func newWorld(t *testing.T) *world {
	w := &world{journal: journal.NewMemory(64 << 20), hanging: make(chan context.Context, 1)}
	w.model = openaitest.NewServer(t, func(request openaitest.Request) openaitest.Response {
		hang := request.Messages[0].Content == "hang"
		if hang {
			w.hanging <- request.Context
		}
		return openaitest.Response{Content: "hello", Hang: hang}
	})
	model, err := openai.New(openai.Options{Model: "m", BaseURL: w.model.URL})
	must(t, err)
	w.runtime, err = runtime.New(runtime.Options{
		Model: model, Tools: []host.Tool{stamp{}}, Journal: w.journal, Events: w.relay.Event, Approve: w.relay.Approve,
	})
	must(t, err)
	t.Cleanup(w.runtime.Close)
	w.puppet, err = w.runtime.Load(t.Context(), guesttest.Puppet(t))
	must(t, err)
	return w
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (w *world) agent(manifest abi.Manifest, options runtime.RunOptions) Agent {
	agent := w.puppet
	agent.Manifest = manifest
	return Agent{Manifest: manifest, Run: options, Load: func(context.Context) (abi.Agent, error) { return agent, nil }}
}

// serve offers the tool "puppet", unless the options have agents.
func (w *world) serve(t *testing.T, options Options) *Server {
	if options.Relay, options.Journal = &w.relay, w.journal; options.Agents == nil {
		options.Agents = []Agent{w.agent(abi.Manifest{Name: "puppet"}, runtime.RunOptions{Ask: []string{"stamp"}})}
	}
	s, err := New(w.runtime, options)
	must(t, err)
	t.Cleanup(s.Close)
	return s
}

// A link is a transport and a version of the protocol.
type link struct {
	overHTTP bool
	version  string
}

const withSessions = "2025-11-25"

func onEveryLink(t *testing.T, test func(*testing.T, link)) {
	for name, l := range map[string]link{
		"stdio": {false, withSessions}, "http": {true, withSessions}, "sessionless stdio": {false, sessionless}, "sessionless http": {true, sessionless},
	} {
		t.Run(name, func(t *testing.T) { test(t, l) })
	}
}

type client struct {
	*testing.T
	*mcp.ClientSession
	// vanish breaks the connection without a word.
	vanish func()
}

type bearer struct{}

func (bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+token)
	return http.DefaultTransport.RoundTrip(r)
}

func listen(t *testing.T, s *Server, hosts ...string) *httptest.Server {
	handler, err := s.Handler(token, hosts...)
	must(t, err)
	web := httptest.NewServer(handler)
	t.Cleanup(func() { web.CloseClientConnections(); web.Close() })
	return web
}

func (l link) connect(t *testing.T, s *Server, options *mcp.ClientOptions) client {
	c := client{T: t}
	var transport mcp.Transport
	if l.overHTTP {
		web := listen(t, s)
		transport = &mcp.StreamableClientTransport{Endpoint: web.URL, HTTPClient: &http.Client{Transport: bearer{}}, MaxRetries: -1}
		c.vanish = web.CloseClientConnections
	} else {
		serverIn, clientOut, err := os.Pipe()
		must(t, err)
		clientIn, serverOut := io.Pipe()
		go func() { serverOut.CloseWithError(s.Serve(context.WithoutCancel(t.Context()), serverIn, serverOut)) }()
		transport, c.vanish = &mcp.IOTransport{Reader: clientIn, Writer: clientOut}, func() { _ = clientOut.Close() }
	}
	var err error
	c.ClientSession, err = mcp.NewClient(&mcp.Implementation{Name: "test"}, options).Connect(t.Context(), transport, &mcp.ClientSessionOptions{ProtocolVersion: l.version})
	must(t, err)
	if got := c.InitializeResult().ProtocolVersion; got != l.version {
		t.Fatalf("the protocol is %s, want %s", got, l.version)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func script(steps ...any) *mcp.CallToolParams {
	return &mcp.CallToolParams{Name: "puppet", Arguments: guesttest.Script(steps...)}
}

func chat(text string) abi.Request {
	return abi.Request{Op: abi.OpChat, Chat: abi.Chat{Messages: []abi.Message{{Role: abi.RoleUser, Content: text}}}}
}

// call checks what holds for every result, and returns it with its notes.
func (c client) call(params *mcp.CallToolParams) (out outcome, notes string) {
	c.Helper()
	reply, err := c.CallTool(c.Context(), params)
	must(c.T, err)
	structured, _ := json.Marshal(reply.StructuredContent)
	var fromText any
	must(c.T, json.Unmarshal([]byte(reply.Content[0].(*mcp.TextContent).Text), &fromText))
	must(c.T, abi.Decode(structured, &out))
	if text, _ := json.Marshal(fromText); string(text) != string(structured) || reply.IsError != (out.Failure != nil) {
		c.Errorf("isError is %v, the text %s, and the content %s", reply.IsError, text, structured)
	}
	schema, _ := json.Marshal(c.tools()[params.Name].OutputSchema)
	if problem, err := bounded.Check(schema, structured); problem != "" || err != nil {
		c.Errorf("%s does not fit the tool's schema: %s %v", structured, problem, err)
	}
	for _, note := range reply.Content[1:] {
		notes += note.(*mcp.TextContent).Text
	}
	return out, notes
}

func (c client) fails(params *mcp.CallToolParams, reason abi.Reason, mention string) outcome {
	c.Helper()
	out, _ := c.call(params)
	if out.Failure == nil || out.Failure.Reason != reason || !strings.Contains(out.Failure.Message, mention) {
		c.Errorf("%v: got %s and %v, want %s with %q", params.Arguments, out.Status, out.Failure, reason, mention)
	}
	return out
}

func (c client) tools() map[string]*mcp.Tool {
	c.Helper()
	tools := map[string]*mcp.Tool{}
	for tool, err := range c.Tools(c.Context(), nil) {
		must(c.T, err)
		tools[tool.Name] = tool
	}
	return tools
}

// onlyRun waits until there is a run.
func (w *world) onlyRun() (found *run) {
	for ; found == nil; time.Sleep(time.Millisecond) {
		for _, r := range w.relay.runs.Range {
			found = r.(*run)
		}
	}
	return found
}

// wantCancelled waits for a run's end.
func (w *world) wantCancelled(t *testing.T, r *run) {
	t.Helper()
	<-r.done
	records, err := w.journal.Records(t.Context(), r.id)
	must(t, err)
	if ending := records[0].Ending; ending == nil || ending.Result.Failure == nil || ending.Result.Failure.Reason != abi.Cancelled {
		t.Errorf("the run is recorded as %+v", ending)
	}
}
