//go:build unix

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host/openai/openaitest"
	"github.com/airlock/airlock/internal/postgrestest"
	"github.com/airlock/airlock/internal/temporaltest"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/server"
)

// addSettings goes on in the table [temporal].
func (f *fleet) addSettings(format string, args ...any) {
	path := filepath.Join(f.home, "settings.toml")
	before, err := os.ReadFile(path)
	f.check(err)
	f.check(os.WriteFile(path, fmt.Appendf(before, format, args...), 0o600))
}

// story lists the events of a run that ends, as "path kind".
func (s *serving) story(run string) (told []string) {
	request, _ := http.NewRequestWithContext(s.Context(), http.MethodGet, s.url+run+"/events", nil)
	request.Header.Set("Authorization", "Bearer "+s.token)
	response, err := s.client.Do(request)
	if err != nil {
		s.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		var event runtime.Event
		if data, found := strings.CutPrefix(lines.Text(), "data: "); found && json.Unmarshal([]byte(data), &event) == nil {
			told = append(told, event.Path+" "+string(event.Kind))
		}
	}
	return told
}

func TestClusterServesATenant(t *testing.T) {
	optIn(t)
	const budget = 20 * tokensPerCall
	f := newFleet(t, temporaltest.Address(t), postgrestest.URL(t), timetable(t, 1), "10s")
	f.addSettings("[tenants.acme]\nallow = ['Agent']\nask = ['Read']\nworkspaces = ['files']\nbudget = { tokens = %d, period = 'month' }\n", budget)
	held, proceed := make(chan struct{}, 1), make(chan struct{}, 1)
	model := f.useModel(func(request openaitest.Request) {
		if promptOf(request.Chat) == "hold" {
			held <- struct{}{}
			select {
			case <-proceed:
			case <-request.Context.Done():
			}
		}
	})
	f.hire(2, 2)
	token, err := f.command("token", "new", "acme").Output()
	f.check(err)
	var s *serving
	serve := func(flags ...string) {
		s = startServing(t, f.home, append(flags, "--temporal", f.temporal, "--store", f.url, "--grace", "0s")...)
		s.token = strings.TrimSpace(string(token))
	}
	restart := func(signal os.Signal, flags ...string) {
		_ = s.signal(signal)
		serve(flags...)
	}
	upload := func(name string, requests ...string) {
		s.call(http.MethodPut, "/v1/agents/"+name, string(sender(abi.ImportModule, abi.RunExport, append(requests, `{"op":"finish","result":{"conclusion":"over"}}`))))
	}
	delegate := func(agent string, times int) string {
		return `{"op":"delegate","tasks":[` + strings.Join(slices.Repeat([]string{`{"agent":"` + agent + `","brief":{"goal":"Go"},"allow":["Read"]}`}, times), ",") + `]}`
	}
	start := func(agent string) string {
		return "/v1/runs/" + s.call(http.MethodPost, "/v1/runs", `{"agent":"`+agent+`","brief":{"goal":"Go"},"allow":["Agent"],"ask":["Read"],"workspace":"files"}`).ID
	}
	rest := func(run string) server.Run { return s.call(http.MethodGet, run+"?wait=2m", "") }
	serve()
	upload("hand", chatRequest("hold"), `{"op":"tool","name":"Read","args":{"file_path":"0.md"}}`)
	upload("boss", `{"op":"ask","questions":["Go on?"]}`, delegate("hand", 1))
	upload("talker", slices.Repeat([]string{chatRequest(strings.Repeat(" more", tokensPerCall))}, 20)...)
	upload("crowd", delegate("talker", 4))

	t.Log("a question, a call and an approval each outlast a server")
	run := start("boss")
	asked := rest(run)
	restart(syscall.SIGTERM)
	s.call(http.MethodPost, run+"/answer", fmt.Sprintf(`{"question_id":%q,"answers":["yes"]}`, asked.QuestionID))
	<-held
	restart(os.Kill)
	proceed <- struct{}{}
	pending := rest(run).Approvals
	if len(pending) != 1 || pending[0].Path != "0.1" || pending[0].Tool != "Read" {
		t.Fatalf("the approvals are %+v", pending)
	}
	restart(syscall.SIGTERM)
	s.call(http.MethodPost, run+"/approvals/"+pending[0].ID, `{"approve":true}`)
	story := strings.Join(s.story(run), ", ")
	if got := rest(run); got.Status != abi.Done || got.Attempts != 1 || got.Result.Usage.ToolCalls != 1 || got.Result.Denials != nil || len(model.Requests()) != 1 {
		t.Errorf("got %+v with %+v after %d calls", got, got.Result, len(model.Requests()))
	}
	if !strings.HasPrefix(story, "0 started, 0 asked, 0 waiting") || !strings.HasSuffix(story, "0.1 finished, 0 finished, 0 end") {
		t.Errorf("the events are %s", story)
	}

	t.Log("a run that nobody answers is parked, and goes on later; a cancel reaches its child")
	restart(syscall.SIGTERM, "--patience", "100ms")
	run = start("boss")
	s.story(run)
	if asked = rest(run); asked.Status != abi.NeedsInput {
		t.Fatalf("got %+v", asked)
	}
	s.call(http.MethodPost, run+"/answer", fmt.Sprintf(`{"question_id":%q,"answers":["yes"]}`, asked.QuestionID))
	<-held
	s.call(http.MethodPost, run+"/cancel", "")
	if got := rest(run); got.Reason != abi.Cancelled || got.Attempts != 2 {
		t.Errorf("after a cancel: %+v", got)
	}

	t.Log("the tenant's budget holds over all workers")
	crowd := rest(start("crowd"))
	if calls := len(model.Requests()); calls*tokensPerCall > budget || calls < 10 || crowd.Result.Usage.Children != 4 {
		t.Errorf("%d calls gave %+v", calls, crowd.Result)
	}
}
