package runtime_test

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/build"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/web"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/internal/guesttest"
	"github.com/airlock/airlock/runtime/journal"
)

// A pluginRig replays every run of its plugin.
type pluginRig struct {
	*runtime.Runtime
	agent abi.Agent
}

func newPluginRig(t *testing.T, options runtime.Options, module []byte) *pluginRig {
	t.Helper()
	options.Journal = journal.NewMemory(256 << 20)
	r := &pluginRig{Runtime: newRuntime(t, options)}
	var err error
	if r.agent, err = r.Load(t.Context(), module); err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *pluginRig) call(t *testing.T, entry string, brief abi.Brief, options runtime.RunOptions) abi.Result {
	t.Helper()
	agent := r.agent
	agent.Entry = entry
	result, err := r.Run(t.Context(), agent, brief, options)
	if err != nil {
		t.Fatal(err)
	}
	if again, err := r.Replay(t.Context(), result.RunID, runtime.ReplayOptions{}); err != nil || !reflect.DeepEqual(again.Failure, result.Failure) {
		t.Errorf("%s: the replay ended with %v, and the error %v", entry, again.Failure, err)
	}
	return result
}

var anyGoal = abi.Brief{Goal: "go"}

func TestAPluginsInputAndOutput(t *testing.T) {
	r := newPluginRig(t, runtime.Options{}, guesttest.Module(t, "modules/extism-kernel"))
	for _, c := range []struct {
		input, conclusion, output string
		status                    abi.Status
	}{
		{``, "go", "", abi.Done},
		{`"<é>\n"`, "<é>\n", "", abi.Done},
		{`{"a":[1]}`, `{"a":[1]}`, `{"a":[1]}`, abi.Done},
		{`""`, "", "", abi.Empty},
	} {
		got := r.call(t, "echo", abi.Brief{Goal: "go", Input: json.RawMessage(c.input)}, allow())
		if got.Status != c.status || got.Conclusion != c.conclusion || string(got.Output) != c.output {
			t.Errorf("the input %s gave %s, %q and %s, with %v", c.input, got.Status, got.Conclusion, got.Output, got.Failure)
		}
	}
	if got := r.call(t, "binary", anyGoal, allow()); string(got.Output) != `{"base64":"//4A"}` {
		t.Errorf("bytes that are not text became %s", got.Output)
	}
	wantFailure(t, r.call(t, "complain", abi.Brief{Goal: "no luck"}, allow()), abi.AgentFailed, "", "no luck")
	wantFailure(t, r.call(t, "", anyGoal, allow()), abi.InvalidModule, "entry", `"binary" "churn"`)
	wantFailure(t, r.call(t, "ecko", anyGoal, allow()), abi.InvalidModule, "entry", `no function "ecko"`)
	r.agent.Config = json.RawMessage(`{"n":1}`)
	wantFailure(t, r.call(t, "echo", anyGoal, allow()), abi.InvalidModule, "config", "object of strings")
}

func TestAPluginIsContained(t *testing.T) {
	module := guesttest.Module(t, "modules/extism-kernel")
	r := newPluginRig(t, runtime.Options{}, module)
	roomy, tight := within(abi.Limits{Memory: 64 << 20, Fuel: 5e8}), within(abi.Limits{Memory: 1 << 20})
	for _, entry := range []string{"overwrite_header", "huge_key", "churn", "reset_often"} {
		if got := r.call(t, entry, anyGoal, roomy); got.Conclusion != "survived" {
			t.Errorf("%s gave %q, with %v", entry, got.Conclusion, got.Failure)
		}
	}
	for _, entry := range []string{"endless_alloc", "alloc_everything", "var_flood", "log_flood", "huge_key"} {
		got := r.call(t, entry, anyGoal, tight)
		if wantFailure(t, got, abi.MemoryExceeded, "memory", "the limit is 1MiB"); got.Usage.PeakMemory > 1<<20 {
			t.Errorf("%s took %d bytes", entry, got.Usage.PeakMemory)
		}
	}
	for _, entry := range []string{"huge_log", "huge_request", "huge_output"} {
		wantFailure(t, r.call(t, entry, anyGoal, roomy), abi.MemoryExceeded, "max-request", "60MiB")
	}
	wantFailure(t, r.call(t, "huge_key_for_ever", anyGoal, roomy), abi.FuelExhausted, "fuel", "")
	for entry, mention := range map[string]string{
		"store_low": "outside", "store_wrapping": "outside", "output_outside": "outside",
		"past_input": "an input of 2 bytes", "not_a_block": "no block starts",
	} {
		wantFailure(t, r.call(t, entry, anyGoal, roomy), abi.Trapped, "", mention)
	}

	small := newPluginRig(t, runtime.Options{Pool: 8 << 20}, module)
	small.agent.Entry = "var_flood"
	got, _ := small.Run(t.Context(), small.agent, anyGoal, roomy)
	wantFailure(t, got, abi.MemoryExceeded, "pool", "")
}

func TestAPluginInitialisesWithEachRunsOwnConfig(t *testing.T) {
	r := newPluginRig(t, runtime.Options{}, guesttest.Module(t, "modules/extism-init"))
	for _, word := range []string{"first", "second"} {
		r.agent.Config = json.RawMessage(`{"go":"` + word + `"}`)
		if got := r.call(t, "", anyGoal, allow()); !got.OK || got.Conclusion != word {
			t.Errorf("got %q with %v, want %q", got.Conclusion, got.Failure, word)
		}
	}
}

func TestAPluginIsAWholeAgent(t *testing.T) {
	module, err := build.Go(t.Context(), "github.com/airlock/airlock/runtime/internal/guesttest/extismagent")
	if err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		_ = json.NewEncoder(w).Encode([]any{r.Method, r.Header.Get("X-Word"), body})
	}))
	defer server.Close()
	fetch, err := web.New(web.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var log eventLog
	r := newPluginRig(t, runtime.Options{Tools: []host.Tool{says("lookup", "The sky is blue."), fetch}, Events: log.add}, module)

	question := abi.Brief{Goal: "What colour is the sky?"}
	got := r.call(t, "", question, allow("lookup"))
	if !got.OK || got.Conclusion != "The sky is blue." || got.Usage.ModelCalls != 1 || got.Usage.ToolCalls != 1 {
		t.Errorf("got %q with %v, for %+v", got.Conclusion, got.Failure, got.Usage)
	}
	if !slices.ContainsFunc(log.events, func(e runtime.Event) bool { return e.Kind == runtime.Logged && e.Text[:15] == "info: looked up" }) {
		t.Error("the plugin's log is not among the events")
	}
	got = r.call(t, "", question, allow())
	if wantFailure(t, got, abi.AgentFailed, "", `code 3; it wrote "lookup: denied"`); got.Conclusion != "begun" {
		t.Errorf("the checkpoint became %q", got.Conclusion)
	}

	target := abi.Brief{Goal: server.URL}
	if got := r.call(t, "post", target, allow("WebFetch(POST domain:"+server.Listener.Addr().String()+")")); string(got.Output) != `["POST","hello","/wA="]` {
		t.Errorf("the server saw %s, with %v", got.Output, got.Failure)
	}
	wantFailure(t, r.call(t, "post", target, allow()), abi.Trapped, "", "is not allowed")
}
