package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/airlock/airlock/abi"
	bounded "github.com/airlock/airlock/internal/schema"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/internal/guesttest"
)

var stdio = link{version: withSessions}

func TestServer(t *testing.T) {
	w := newWorld(t)
	for name, test := range map[string]func(*testing.T, link){
		"calls": w.calls, "cancel": w.cancel, "vanish": w.vanish, "elicitation": w.elicitation, "going on": w.goingOn,
	} {
		t.Run(name, func(t *testing.T) { onEveryLink(t, test) })
	}
	for name, test := range map[string]func(*testing.T){
		"progress": w.progress, "a client that does not read": w.deafClient, "listing": w.listing, "schemas": w.schemas,
		"slow and faulty agents": w.loading, "states": w.states, "impatience": w.impatience, "guards": w.guards, "sessions": w.sessions,
		"a run of the host's own": w.foreignRun, "a refused body that never comes": w.missingBody,
	} {
		t.Run(name, test)
	}
}

func (w *world) calls(t *testing.T, l link) {
	limited := runtime.RunOptions{Limits: abi.Limits{ModelCalls: 1}}
	c := l.connect(t, w.serve(t, Options{Agents: []Agent{w.agent(abi.Manifest{Name: "puppet"}, limited)}}), nil)
	out, notes := c.call(script(chat("hi"), abi.Request{Op: abi.OpSave, Name: "notes.md", Text: "bulk"}))
	if reply, _ := guesttest.Reply[abi.ChatReply](t, out.Result, 0); !out.OK || reply.Message.Content != "hello" || out.Artifacts[0].Content != "" {
		t.Errorf("got %+v", out)
	}
	_, uri, _ := strings.Cut(notes, "is the resource ")
	if read, err := c.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: uri}); err != nil || read.Contents[0].Text != "bulk" {
		t.Errorf("%s: %v", uri, err)
	}
	if _, err := c.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: uri + "x"}); err == nil {
		t.Error("an artifact that does not exist was read")
	}
	c.fails(script(chat("hi"), chat("hi")), abi.CallsExceeded, "")
	c.fails(script("panic"), abi.Trapped, "")
	for arguments, mention := range map[string]string{
		`{}`:                                   "neither a goal nor an input",
		`{"input":null}`:                       "neither a goal nor an input",
		`{"goal":7}`:                           "goal",
		`{"goal":"g","allow":["stamp"]}`:       "allow",
		`{"goal":"g","limits":{"tokens":1e9}}`: "limits",
		`{"goal":"g","workspace":"/"}`:         "workspace",
		`{"goal":"g","recalled":[]}`:           "recalled",
		`{"goal":"g","answers":["a"]}`:         "need the run_id",
		`{"goal":"g","run_id":"1"}`:            "first brief",
		`{"run_id":"../1","answers":["a"]}`:    "no finished run",
	} {
		c.fails(&mcp.CallToolParams{Name: "puppet", Arguments: json.RawMessage(arguments)}, abi.InvalidBrief, mention)
	}
}

func (w *world) cancel(t *testing.T, l link) {
	c := l.connect(t, w.serve(t, Options{MaxCalls: 1}), nil)
	ctx, cancel := context.WithCancel(t.Context())
	go func() { _, _ = c.CallTool(ctx, script(chat("hang"))) }()
	request, r := <-w.hanging, w.onlyRun()
	if busy := c.fails(script(), abi.CallsExceeded, "call again"); busy.Failure.Setting != "max-calls" {
		t.Errorf("got %v", busy.Failure)
	}
	cancel()
	<-request.Done()
	w.wantCancelled(t, r)
	if out, _ := c.call(script()); !out.OK {
		t.Errorf("the next call gave %v", out.Failure)
	}
}

func (w *world) vanish(t *testing.T, l link) {
	c := l.connect(t, w.serve(t, Options{}), nil)
	go func() { _, _ = c.CallTool(t.Context(), script(chat("hang"))) }()
	request, r := <-w.hanging, w.onlyRun()
	c.vanish()
	<-request.Done()
	w.wantCancelled(t, r)
}

var (
	twoQuestions = abi.Request{Op: abi.OpAsk, Questions: []string{"Which?", "Why\x1b[2J?"}}
	useStamp     = abi.Request{Op: abi.OpTool, Name: "stamp", Args: json.RawMessage(`{"on":"this"}`)}
)

func (w *world) elicitation(t *testing.T, l link) {
	var shown []string
	replies := []*mcp.ElicitResult{
		{Action: "accept", Content: object{"answer_1": "that", "answer_2": "because"}},
		{Action: "accept", Content: object{"approve": true}},
		{Action: "accept", Content: object{"approve": false}},
		{Action: "decline", Content: object{"approve": true}},
		{Action: "cancel"},
	}
	c := l.connect(t, w.serve(t, Options{}), &mcp.ClientOptions{ElicitationHandler: func(_ context.Context, r *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		shown = append(shown, r.Params.Message)
		return replies[len(shown)-1], nil
	}})
	out, _ := c.call(script(twoQuestions, useStamp, useStamp, useStamp))
	if answers, _ := guesttest.Reply[[]string](t, out.Result, 0); !slices.Equal(answers, []string{"that", "because"}) {
		t.Errorf("the agent got %q", answers)
	}
	for step, allowed := range []bool{true, false, false} {
		if reply, refusal := guesttest.Reply[abi.ToolReply](t, out.Result, step+1); (reply.Text == "stamped") != allowed {
			t.Errorf("call %d gave %q and %v", step, reply.Text, refusal)
		}
	}
	if !strings.Contains(shown[0], "2. Why<U+001B>[2J?") || !strings.Contains(shown[1], `{"on":"this"}`) {
		t.Errorf("the user saw %q", shown)
	}
	if out, _ := c.call(script(twoQuestions)); out.Status != abi.NeedsInput {
		t.Errorf("with no answers the status is %s", out.Status)
	}
}

func (w *world) goingOn(t *testing.T, l link) {
	before := len(w.model.Requests())
	out, notes := l.connect(t, w.serve(t, Options{}), nil).call(script(chat("hi"), useStamp, twoQuestions))
	if out.Status != abi.NeedsInput || len(out.Denials) != 1 || !strings.Contains(notes, out.RunID) || !strings.Contains(notes, "approval") {
		t.Fatalf("got %+v and %q", out, notes)
	}
	answer := func(tool string, answers ...string) *mcp.CallToolParams {
		return &mcp.CallToolParams{Name: tool, Arguments: object{"run_id": out.RunID, "answers": answers}}
	}
	puppet := abi.Manifest{Name: "puppet"}
	// This is a later server, whose other tools must not reach the run.
	c := l.connect(t, w.serve(t, Options{Agents: []Agent{
		w.agent(puppet, runtime.RunOptions{Ask: []string{"stamp"}}), w.agent(puppet, runtime.RunOptions{Workspace: "other"}),
		w.agent(puppet, runtime.RunOptions{Tenant: "other"}), w.agent(abi.Manifest{Name: "other"}, runtime.RunOptions{}),
	}}), nil)
	for _, tool := range []string{"puppet_2", "puppet_3", "other"} {
		c.fails(answer(tool, "a", "b"), abi.InvalidBrief, "no finished run")
	}
	c.fails(answer("puppet", "a"), abi.InvalidBrief, "for each question")
	done, _ := c.call(answer("puppet", "a", "b"))
	if answers, _ := guesttest.Reply[[]string](t, done.Result, 2); !slices.Equal(answers, []string{"a", "b"}) || len(w.model.Requests()) != before+1 {
		t.Errorf("the agent got %q, after %d model calls", answers, len(w.model.Requests())-before)
	}
	c.fails(answer("puppet", "a", "b"), abi.InvalidBrief, "no open question")
}

func (w *world) progress(t *testing.T) {
	updates := make(chan *mcp.ProgressNotificationParams, 100)
	c := stdio.connect(t, w.serve(t, Options{}), &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, r *mcp.ProgressNotificationClientRequest) { updates <- r.Params },
	})
	params := script(abi.Request{Op: abi.OpLog, Text: "reading\nthe\x07file"}, chat("hi"), chat("hang"))
	params.SetProgressToken("mine")
	go func() { _, _ = c.CallTool(t.Context(), params) }()
	<-w.hanging
	r := w.onlyRun()
	for update := range updates {
		if update.ProgressToken == "mine" && strings.Contains(update.Message, "model calls: 1") && strings.HasSuffix(update.Message, "puppet: reading the<U+0007>file") {
			break
		}
	}
	c.vanish()
	w.wantCancelled(t, r)
}

func TestProgressRisesAndHasAHeartbeat(t *testing.T) {
	var p progress
	now := time.Now()
	first, quiet, beat := p.update(now), p.update(now.Add(heartbeat/2)), p.update(now.Add(heartbeat))
	for range 1000 {
		p.note(runtime.Event{Kind: runtime.Started})
	}
	if news := p.update(now.Add(heartbeat)); first.Progress != 1 || quiet != nil || beat.Progress != 2 || news.Progress != 3 {
		t.Errorf("got %v, %v, %v and %v", first, quiet, beat, news)
	}
}

// deafClient asks for progress, and never reads it.
func (w *world) deafClient(t *testing.T) {
	s := w.serve(t, Options{})
	in, requests := io.Pipe()
	replies, out := io.Pipe()
	defer func() { _ = errors.Join(requests.Close(), replies.Close()) }()
	served := make(chan error)
	go func() { served <- s.Serve(t.Context(), in, out) }()
	arguments, _ := json.Marshal(script(chat("hang")).Arguments)
	_, err := fmt.Fprintf(requests, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"puppet","arguments":%s,"_meta":{"progressToken":1,`+
		`"io.modelcontextprotocol/protocolVersion":%q,"io.modelcontextprotocol/clientCapabilities":{}}}}`+"\n", arguments, sessionless)
	must(t, err)
	// After one byte the server is stuck in the middle of a notification.
	_, err = replies.Read(make([]byte, 1))
	must(t, err)
	<-w.hanging
	r := w.onlyRun()
	s.Close()
	w.wantCancelled(t, r)
	must(t, <-served)
}

// foreignRun names a run that shares the runtime, and keeps that call open while the run needs approval.
func (w *world) foreignRun(t *testing.T) {
	slow := Agent{Manifest: abi.Manifest{Name: "puppet"}, Load: func(ctx context.Context) (abi.Agent, error) { <-ctx.Done(); return abi.Agent{}, ctx.Err() }}
	c := stdio.connect(t, w.serve(t, Options{Agents: []Agent{slow}}), &mcp.ClientOptions{
		ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			return &mcp.ElicitResult{Action: "accept", Content: object{"approve": true}}, nil
		},
	})
	defer c.vanish()
	id := runtime.NewRunID()
	go func() {
		_, _ = c.CallTool(t.Context(), &mcp.CallToolParams{Name: "puppet", Arguments: object{"run_id": id, "answers": []string{"a"}}})
	}()
	r := w.onlyRun()
	result, err := w.runtime.Run(t.Context(), w.puppet, guesttest.Script(useStamp), runtime.RunOptions{ID: id, Ask: []string{"stamp"}})
	must(t, err)
	if seen := r.progress.update(time.Now()).Message; len(result.Denials) != 1 || seen != "starting" {
		t.Errorf("the client was to see %q, and the refusals are %v", seen, result.Denials)
	}
}

func (w *world) listing(t *testing.T) {
	long := strings.Repeat("n", 100)
	var agents []Agent
	for _, name := range []string{"a.b", "a_b", "A_B", "数", long, long, ""} {
		agents = append(agents, w.agent(abi.Manifest{Name: name, Description: name + "\u202e" + strings.Repeat("é", 5000)}, runtime.RunOptions{}))
	}
	hints := map[string]struct {
		allow, passOn, asks []string
		changes, leaves     bool
	}{
		"reader":   {allow: []string{"Read", "Agent"}},
		"modest":   {allow: []string{"*"}, asks: []string{"Read"}},
		"denied":   {allow: []string{"Read"}, asks: []string{"Read", "Bash"}},
		"editor":   {allow: []string{"*"}, asks: []string{"Edit(src/**)"}, changes: true},
		"manager":  {passOn: []string{"Bash"}, changes: true},
		"fetcher":  {allow: []string{"WebFetch"}, leaves: true},
		"anything": {allow: []string{"*"}, changes: true, leaves: true},
		"stranger": {allow: []string{"mcp__x__y"}, changes: true, leaves: true},
	}
	for name, h := range hints {
		agents = append(agents, w.agent(abi.Manifest{Name: name, Tools: h.asks}, runtime.RunOptions{Allow: h.allow, PassOn: h.passOn}))
	}
	tools := stdio.connect(t, w.serve(t, Options{Agents: agents}), nil).tools()
	for name, of := range map[string]string{"a_b": "a_b", "a_b_2": "a.b", "A_B_3": "A_B", "_": "数", long[:48]: long, long[:46] + "_2": long, "agent": ""} {
		if tool := tools[name]; tool == nil || !strings.HasPrefix(tool.Description, of+"<U+202E>") || !strings.HasSuffix(tool.Description, "é… (cut)") {
			t.Errorf("%s is %+v", name, tool)
		}
	}
	for name, want := range hints {
		if got := tools[name].Annotations; got.ReadOnlyHint == want.changes || *got.DestructiveHint != want.changes || *got.OpenWorldHint != want.leaves || got.IdempotentHint {
			t.Errorf("%s: read-only %v, open world %v", name, got.ReadOnlyHint, *got.OpenWorldHint)
		}
	}
}

func (w *world) schemas(t *testing.T) {
	c := stdio.connect(t, w.serve(t, Options{Agents: []Agent{
		w.agent(abi.Manifest{
			Name:         "puppet",
			InputSchema:  json.RawMessage(`{"type":"array","items":{"$ref":"#/$defs/step"},"$defs":{"step":{"type":"object"}}}`),
			OutputSchema: json.RawMessage(`{"type":"array","maxItems":1}`),
		}, runtime.RunOptions{}),
		w.agent(abi.Manifest{Name: "hostile", InputSchema: json.RawMessage(`{"$ref":"https://example.invalid/s"}`), OutputSchema: json.RawMessage(`[`)}, runtime.RunOptions{}),
	}}), nil)
	schema, _ := json.Marshal(c.tools()["puppet"].InputSchema)
	for arguments, fits := range map[string]bool{`{"input":[{}]}`: true, `{"input":[1]}`: false, `{"goal":"g","allow":[]}`: false} {
		if problem, err := bounded.Check(schema, json.RawMessage(arguments)); err != nil || (problem == "") != fits {
			t.Errorf("%s: %q %v", arguments, problem, err)
		}
	}
	c.fails(script("clock"), abi.InvalidBrief, "does not fit")
	checkpoint := abi.Request{Op: abi.OpCheckpoint, Result: json.RawMessage(`{"conclusion":"so far","output":"half"}`)}
	if out, _ := c.call(script(checkpoint, twoQuestions)); string(out.PartialOutput) != `"half"` || out.Output != nil {
		t.Errorf("got %+v", out)
	}
}

func (w *world) loading(t *testing.T) {
	c := stdio.connect(t, w.serve(t, Options{Agents: []Agent{
		{Manifest: abi.Manifest{Name: "slow"}, Load: func(ctx context.Context) (abi.Agent, error) { <-ctx.Done(); return abi.Agent{}, ctx.Err() }},
		{Manifest: abi.Manifest{Name: "puppet"}, Load: func(context.Context) (abi.Agent, error) { return abi.Agent{}, errors.New("open /a/host/path") }},
	}}), nil)
	if out := c.fails(script(), abi.AgentFailed, "its log says why"); len(c.tools()) != 2 || strings.Contains(out.Failure.Message, "/a/") {
		t.Errorf("got %v", out.Failure)
	}
}

// manual leaves it to the test to call again.
var manual = &mcp.ClientOptions{
	MultiRoundTrip: &mcp.MultiRoundTripOptions{Disabled: true},
	ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		return nil, errors.ErrUnsupported
	},
}

func (w *world) states(t *testing.T) {
	c := link{true, sessionless}.connect(t, w.serve(t, Options{}), manual)
	params := script(useStamp, useStamp)
	first, err := c.CallTool(t.Context(), params)
	must(t, err)
	params.InputResponses = mcp.InputResponseMap{promptKey: &mcp.ElicitResult{Action: "accept", Content: object{"approve": true}}}
	params.RequestState = first.RequestState
	second, err := c.CallTool(t.Context(), params)
	must(t, err)
	c.fails(params, abi.InvalidBrief, "no run is waiting")
	params.RequestState, params.InputResponses = second.RequestState, nil
	if out, _ := c.call(params); out.Usage.ToolCalls != 2 || len(out.Denials) != 1 {
		t.Errorf("one approval gave %+v", out)
	}
}

func (w *world) impatience(t *testing.T) {
	s := w.serve(t, Options{Patience: 50 * time.Millisecond, MaxCalls: 1})
	silent := &mcp.ClientOptions{ElicitationHandler: func(ctx context.Context, _ *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	}}
	if out, _ := stdio.connect(t, s, silent).call(script(twoQuestions)); out.Status != abi.NeedsInput {
		t.Errorf("the status is %s", out.Status)
	}
	// This client never calls again, and must not keep its place.
	_, err := link{true, sessionless}.connect(t, s, manual).CallTool(t.Context(), script(twoQuestions))
	must(t, err)
	for held := 1; held > 0; time.Sleep(time.Millisecond) {
		s.mu.Lock()
		held = s.going + len(s.parked)
		s.mu.Unlock()
	}
}
