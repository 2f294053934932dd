package runtime_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	extism "github.com/extism/go-sdk"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime"
)

type pluginCall struct {
	function, input string
	config          map[string]string
}

// samePlugins give the same output, or the same failure, as under the SDK.
var samePlugins = map[string]pluginCall{
	"alloc":            {function: "run_test"},
	"config":           {function: "run_test", config: map[string]string{"thing": "hello"}},
	"count_vowels":     {"count_vowels", "hello, wonderful world", map[string]string{"vowels": "elo"}},
	"count_vowels_std": {function: "_start", input: "hello world"},
	"exit":             {function: "_start", config: map[string]string{"code": "2"}},
	"fail":             {function: "run_test"},
	"hello":            {function: "run_test"},
	"hello_haskell":    {"testing", "John", map[string]string{"greeting": "Howdy"}},
	"http":             {function: "run_test"},
	"http_headers":     {function: "http_get", input: `{"url":"https://plugin.invalid/"}`},
	"input_offset":     {function: "input_offset_length", input: "hello world"},
	"log":              {function: "run_test"},
	"noop":             {function: "run_test"},
	"println":          {function: "run_test", input: "hello"},
	"replace":          {function: "run_test", input: "aaabbb"},
	"sleep":            {function: "run_test", config: map[string]string{"duration": "0"}},
	"std_command":      {function: "_start", input: "ben"},
	"var":              {function: "run_test"},
}

// filePlugins are meant for a mounted folder, which no agent gets. They must
// end as they do under the SDK without one.
var filePlugins = map[string]pluginCall{
	"fs":         {function: "run_test"},
	"fs_std":     {function: "run_test"},
	"read_write": {function: "try_read", config: map[string]string{"path": "/mnt/test.txt"}},
}

// refusedPlugins cannot run alone under the SDK either. Each has what its refusal names.
var refusedPlugins = map[string]string{
	// These import functions of the program that embeds them.
	"host": `"mult"`, "host_memory": `"to_upper"`, "host_multiple": `"host`, "nested.c.instr": `"dylibso_observe"`,
	// These are the halves of a linked pair, and an agent is one module.
	"main": `"capitalize"`, "lib": "",
}

const cannedBody = `{"id": 1}`

// cannedTransport keeps the SDK off the network.
type cannedTransport struct{}

func (cannedTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	return &http.Response{
		StatusCode: http.StatusOK, Header: http.Header{"X-Asked": {r.Method + " " + r.URL.String()}},
		Body: io.NopCloser(strings.NewReader(cannedBody + r.URL.String())),
	}, nil
}

var cannedFetch = newTool("WebFetch", func(_ context.Context, call host.Call) (host.Output, error) {
	var asked struct{ URL, Method string }
	if err := json.Unmarshal(call.Args, &asked); err != nil {
		return host.Output{}, err
	}
	data, err := json.Marshal(map[string]any{
		"status": http.StatusOK, "headers": map[string]string{"X-Asked": asked.Method + " " + asked.URL}, "body": []byte(cannedBody + asked.URL),
	})
	return host.Output{ToolReply: abi.ToolReply{Data: data}}, err
})

func TestTheSDKsPluginsGiveTheSameOutput(t *testing.T) {
	dir, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}", "github.com/extism/go-sdk").Output()
	if err != nil {
		t.Fatal(err)
	}
	paths, _ := filepath.Glob(filepath.Join(strings.TrimSpace(string(dir)), "wasm", "*.wasm"))
	if len(paths) != 27 || len(samePlugins) != 18 || len(filePlugins) != 3 || len(refusedPlugins) != 6 {
		t.Fatalf("there are %d plugins, and the lists have %d, %d and %d", len(paths), len(samePlugins), len(filePlugins), len(refusedPlugins))
	}
	transport := http.DefaultClient.Transport
	http.DefaultClient.Transport = cannedTransport{}
	defer func() { http.DefaultClient.Transport = transport }()

	for _, path := range paths {
		name := strings.TrimSuffix(filepath.Base(path), ".wasm")
		t.Run(name, func(t *testing.T) {
			module, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			if call, listed := samePlugins[name]; listed {
				comparePlugin(t, module, call)
			} else if call, listed := filePlugins[name]; listed {
				comparePlugin(t, module, call)
			} else if mention, listed := refusedPlugins[name]; !listed {
				t.Error("the plugin is in no list")
			} else if name == "lib" {
				got := newPluginRig(t, runtime.Options{}, module).call(t, "capitalize", anyGoal, allow())
				wantFailure(t, got, abi.InvalidModule, "entry", `no function "capitalize"`)
			} else if _, err := newRuntime(t, runtime.Options{}).Load(t.Context(), module); !errors.Is(err, abi.InvalidModule) || !strings.Contains(err.Error(), mention) {
				t.Errorf("got %v, want invalid_module with %s", err, mention)
			}
		})
	}
}

func comparePlugin(t *testing.T, module []byte, call pluginCall) {
	peer, err := extism.NewPlugin(t.Context(),
		extism.Manifest{Wasm: []extism.Wasm{extism.WasmData{Data: module}}, Config: call.config, AllowedHosts: []string{"*"}},
		extism.PluginConfig{EnableWasi: true, EnableHttpResponseHeaders: true}, nil)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = peer.Close(t.Context()) }()
	code, want, peerErr := peer.CallWithContext(t.Context(), call.function, []byte(call.input))

	r := newPluginRig(t, runtime.Options{Tools: []host.Tool{cannedFetch}}, module)
	r.agent.Config, _ = json.Marshal(call.config)
	input, _ := json.Marshal(call.input)
	entry := ""
	if call.function == "try_read" {
		entry = call.function // the only plugin whose function is not found by itself
	}
	got := r.call(t, entry, abi.Brief{Input: input}, allow("WebFetch"))
	t.Logf("the SDK gave %d, %q and %v; Airlock %v", code, want, peerErr, got.Failure)

	output := got.Conclusion
	var binary struct{ Base64 []byte }
	if json.Unmarshal(got.Output, &binary) == nil && binary.Base64 != nil {
		output = string(binary.Base64)
	}
	if output != string(want) || got.OK != (code == 0 && peerErr == nil) {
		t.Errorf("got the status %s and the output %q", got.Status, output)
	}
	if !got.OK {
		wantFailure(t, got, abi.AgentFailed, "", peer.GetError())
	}
}
