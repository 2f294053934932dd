//go:build unix

package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host/openai/openaitest"
	"github.com/airlock/airlock/runtime/store"
)

// An mcpBench is a home, a workspace and four tiny agents to serve.
type mcpBench struct {
	*testing.T
	home, dir, model string
	args             []string
	// thinking has the context of each request to the model, which never answers.
	thinking chan context.Context
}

func newMCPBench(t *testing.T) *mcpBench {
	b := &mcpBench{T: t, home: t.TempDir(), dir: t.TempDir(), thinking: make(chan context.Context, 1)}
	b.must(os.WriteFile(filepath.Join(b.dir, "times.md"), []byte("The ferry leaves at nine.\n"), 0o600))
	model := openaitest.NewServer(t, func(request openaitest.Request) openaitest.Response {
		b.thinking <- request.Context
		return openaitest.Response{Content: "Let me see", Hang: true}
	})
	b.model = model.URL
	b.args = []string{
		"mcp", "--dir", b.dir, "--model", "slow", "--base-url", model.URL,
		b.agent(abi.Manifest{Name: "quoter", OutputSchema: json.RawMessage(`{"$ref":"#/$defs/hour","$defs":{"hour":{"type":"integer"}}}`)},
			`{"op":"tool","name":"Read","args":{"file_path":"times.md"}}`,
			`{"op":"finish","result":{"conclusion":"At nine.","output":9,"evidence":[{"source":"times.md","quote":"The ferry leaves at nine."}]}}`),
		b.agent(abi.Manifest{Name: "asker"}, `{"op":"ask","questions":["Which?"]}`, `{"op":"finish","result":{"conclusion":"Thanks."}}`),
		b.agent(abi.Manifest{Name: "thinker"}, `{"op":"chat","messages":[{"role":"user","content":"When?"}]}`),
		// JavaScript cannot compile the pattern, and loops on the reference.
		b.agent(abi.Manifest{
			Name: "hostile", InputSchema: json.RawMessage(`{"$ref":"#"}`),
			OutputSchema: json.RawMessage(`{"properties":{"a":{"pattern":"(?i)a\\z","x-mcp-header":"\n"},"b":{"enum":[]}}}`),
		}),
	}
	return b
}

func (b *mcpBench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *mcpBench) agent(manifest abi.Manifest, requests ...string) (path string) {
	module, err := manifest.AppendTo(sender(abi.ImportModule, abi.RunExport, requests))
	b.must(err)
	path = filepath.Join(b.TempDir(), "agent.wasm")
	b.must(os.WriteFile(path, module, 0o600))
	return path
}

// command gives a program none of the user's settings. Its standard error goes to the test's log.
func (b *mcpBench) command(program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(b.Context(), program, args...)
	command.Env, command.Dir = []string{"AIRLOCK_HOME=" + b.home, "HOME=" + b.home, "PATH=" + os.Getenv("PATH")}, b.dir
	command.Stderr, command.WaitDelay = b.Output(), 10*time.Second
	return command
}

func (b *mcpBench) start(command *exec.Cmd) {
	b.must(command.Start())
	b.Cleanup(func() { _ = command.Wait() })
}

// listen starts a server over HTTP.
func (b *mcpBench) listen() (server *exec.Cmd, url, token string) {
	server = b.command("airlock", append(b.args, "--listen", "0")...)
	server.Stderr = nil
	log, err := server.StderrPipe()
	b.must(err)
	b.start(server)
	for lines := bufio.NewScanner(log); url == "" && lines.Scan(); {
		b.Log(lines.Text())
		url = regexp.MustCompile(`http://127\.0\.0\.1:\d+/mcp`).FindString(lines.Text())
	}
	kept, err := os.ReadFile(filepath.Join(b.home, "mcp-token"))
	b.must(err)
	return server, url, strings.TrimSpace(string(kept))
}

func (b *mcpBench) connect(transport mcp.Transport) *mcp.ClientSession {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(b.Context(), transport, nil)
	b.must(err)
	b.Cleanup(func() { _ = session.Close() })
	return session
}

func (b *mcpBench) overStdio(args ...string) *mcp.ClientSession {
	return b.connect(&mcp.CommandTransport{Command: b.command("airlock", args...)})
}

func (b *mcpBench) call(session *mcp.ClientSession, tool, arguments string) (result abi.Result) {
	b.Helper()
	reply, err := session.CallTool(b.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(arguments)})
	b.must(err)
	b.must(json.Unmarshal([]byte(reply.Content[0].(*mcp.TextContent).Text), &result))
	return result
}

func (b *mcpBench) wantQuote(result abi.Result) {
	b.Helper()
	if !result.OK || len(result.Evidence) != 1 || !result.Evidence[0].Verified {
		b.Errorf("want a verified quotation, got %+v (%v)", result, result.Failure)
	}
}

// wantCancelled waits for the newest run to end.
func (b *mcpBench) wantCancelled() {
	b.Helper()
	s, err := environment{home: home(b.home)}.openStore()
	b.must(err)
	defer func() { _ = s.Close() }()
	for ; ; time.Sleep(5 * time.Millisecond) {
		runs, err := s.Runs(b.Context(), store.Filter{Limit: 1})
		if b.must(err); runs[0].Status != store.Running {
			if runs[0].Reason != abi.Cancelled {
				b.Errorf("the run is recorded as %+v", runs[0])
			}
			return
		}
	}
}

func TestMCPServesABuiltInAgent(t *testing.T) {
	b := newMCPBench(t)
	b.home = sharedHome
	session := b.overStdio("mcp", "research", "research", "--dir", b.dir)
	result := b.call(session, "research", `{"goal":"When does the ferry leave?"}`)
	b.wantQuote(result)
	if listed, err := session.ListTools(t.Context(), nil); err != nil || len(listed.Tools) != 1 || !listed.Tools[0].Annotations.ReadOnlyHint {
		t.Errorf("got %+v, %v", listed, err)
	}
	if shown, err := b.command("airlock", "show", result.RunID).Output(); err != nil || !strings.Contains(string(shown), "reader") {
		t.Errorf("show: %v\n%s", err, shown)
	}
}

func TestMCPRunsGoOnAfterARestartInTheirOwnFolder(t *testing.T) {
	b := newMCPBench(t)
	first := b.overStdio(b.args...)
	asking, other := b.call(first, "asker", `{"goal":"g"}`), b.call(first, "asker", `{"goal":"g"}`)
	b.must(first.Close())
	answer := `{"run_id":"` + asking.RunID + `","answers":["That."]}`
	if result := b.call(b.overStdio(append(b.args, "--dir", t.TempDir())...), "asker", answer); result.Status != abi.Failed {
		t.Errorf("in another folder: %+v", result)
	}
	if result := b.call(b.overStdio(b.args...), "asker", answer); result.Conclusion != "Thanks." {
		t.Errorf("got %+v (%v)", result, result.Failure)
	}
	if output, err := b.command("airlock", "resume", other.RunID, "--answer", "That.").Output(); err != nil || !strings.Contains(string(output), "Thanks.") {
		t.Errorf("resume: %v\n%s", err, output)
	}
}

func TestMCPKnowsAFolderBehindALink(t *testing.T) {
	top := t.TempDir()
	user, link := filepath.Join(top, "users", "user"), filepath.Join(top, "link")
	if err := errors.Join(os.MkdirAll(filepath.Join(user, "project"), 0o700), os.Symlink(user, link)); err != nil {
		t.Fatal(err)
	}
	if workspaceName(link) != workspaceName(user) {
		t.Error("a workspace is named after a link, which can be turned to another folder")
	}
	for _, userHome := range []string{user, link} {
		t.Setenv("HOME", userHome)
		for dir, refused := range map[string]bool{user: true, link: true, filepath.Dir(user): true, "/": true, filepath.Join(link, "project"): false} {
			s := &service{logger: slog.New(slog.DiscardHandler)}
			s.workspace = dir
			if _, err := new(mcpFlags).workspaceFor(s, []string{"Read"}); (err != nil) != refused {
				t.Errorf("in %s, with the home %s: %v", dir, userHome, err)
			}
		}
	}
}

func TestMCPRecordsTheRunOfAClientThatDies(t *testing.T) {
	b := newMCPBench(t)
	server := b.command("airlock", b.args...)
	in, err := server.StdinPipe()
	b.must(err)
	out, err := server.StdoutPipe()
	b.must(err)
	b.start(server)
	_, err = io.WriteString(in, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"t","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"thinker","arguments":{"goal":"g"},"_meta":{"progressToken":1}}}
`)
	b.must(err)
	for lines, progress := bufio.NewScanner(out), false; !progress && lines.Scan(); {
		if progress = strings.Contains(lines.Text(), "notifications/progress"); !strings.HasPrefix(lines.Text(), `{"jsonrpc":"2.0"`) {
			t.Errorf("standard output has %q", lines.Text())
		}
	}
	request := <-b.thinking
	b.must(out.Close())
	b.must(in.Close())
	<-request.Done()
	b.wantCancelled()
}

type withToken string

func (token withToken) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(token))
	return http.DefaultTransport.RoundTrip(r)
}

func TestMCPOverHTTPCancelsItsRunsOnASignal(t *testing.T) {
	b := newMCPBench(t)
	server, url, token := b.listen()
	if info, err := os.Stat(filepath.Join(b.home, "mcp-token")); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the token's file: %v, %v", info, err)
	}
	session := b.connect(&mcp.StreamableClientTransport{Endpoint: url, HTTPClient: &http.Client{Transport: withToken(token)}})
	b.wantQuote(b.call(session, "quoter", `{"goal":"g"}`))
	go func() {
		<-b.thinking
		_ = server.Process.Signal(syscall.SIGTERM)
	}()
	_, _ = session.CallTool(t.Context(), &mcp.CallToolParams{Name: "thinker", Arguments: json.RawMessage(`{"goal":"g"}`)})
	b.must(server.Wait())
	b.wantCancelled()
}

func TestMCPRefusesABadSetUpBeforeItServes(t *testing.T) {
	b := newMCPBench(t)
	b.must(os.WriteFile(filepath.Join(b.home, "settings.toml"), []byte("[agents.reader]\nmodel = 'own'\n[models.own]\nbase_url = '"+b.model+"'\n"), 0o600))
	for mention, args := range map[string][]string{
		"serve it alone":      {"research", "reader"},
		"name the agents":     {},
		"no agent named":      {"nobody"},
		"names no tool":       {"research", "--allow", "Raed"},
		"needs the price":     {"research", "--cost", "1", "--model", "m", "--base-url", b.model},
		"tool-calling model":  {"research", "code-reviewer"},
		"give --dir":          {"research", "--allow", "Read"},
		"no such file":        {"research", "--dir", "missing"},
		"needs --listen":      {"research", "--host", "proxy.test"},
		"is not text or json": {"research", "--log-format", "xml"},
	} {
		command := b.command("airlock", append([]string{"mcp"}, args...)...)
		var log strings.Builder
		command.Stderr, command.Env = &log, append(command.Env, "HOME="+b.dir)
		if output, _ := command.Output(); command.ProcessState.ExitCode() != 2 || len(output) > 0 || !strings.Contains(log.String(), mention) {
			t.Errorf("%q: %v, %q, %s", args, command.ProcessState, output, &log)
		}
	}
}
