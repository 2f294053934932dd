package extism_test

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/extism"
)

var sdkDir = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/extism/go-sdk").Output()
})

// plugin returns the path of one of the SDK's own plugins.
func plugin(t *testing.T, name string) string {
	dir, err := sdkDir()
	check(t, err)
	return filepath.Join(strings.TrimSpace(string(dir)), "wasm", name+".wasm")
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func save(t *testing.T, dir, name, text string) string {
	path := filepath.Join(dir, name)
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func manifest(t *testing.T, dir, name, fields string) string {
	return save(t, dir, "plugin.json", fmt.Sprintf(`{"wasm":[{"path":%q}],%s}`, plugin(t, name), fields))
}

func open(t *testing.T, options extism.Options) *extism.Tool {
	t.Helper()
	options.Name = "plugin"
	tool, err := extism.Open(t.Context(), options)
	check(t, err)
	t.Cleanup(func() { check(t, tool.Close()) })
	return tool
}

// want checks a call's text, or its error's.
func want(t *testing.T, tool *extism.Tool, input, mention string) {
	t.Helper()
	args, _ := json.Marshal(map[string]string{"input": input})
	output, err := tool.Call(t.Context(), host.Call{Args: args})
	if got := fmt.Sprintf("%s, error %v", output.Text, err); !strings.Contains(got, mention) {
		t.Errorf("got %q, want %q", got, mention)
	}
}

func TestAManifestIsReadAsSavedAndEachCallIsFresh(t *testing.T) {
	dir := t.TempDir()
	module, err := os.ReadFile(plugin(t, "count_vowels"))
	check(t, err)
	save(t, dir, "v.wasm", string(module))
	text := fmt.Sprintf("{\"wasm\":[{\"path\":\"v.wasm\",\"hash\":\"%X\"}],\r\n\"config\":{\"vowels\":\"l\"}}", sha256.Sum256(module))
	tool := open(t, extism.Options{Manifest: save(t, dir, "v.json", "\xff\xfe"+strings.Join(strings.Split(text, ""), "\x00")+"\x00")})
	var calls sync.WaitGroup
	for range 4 {
		calls.Go(func() { want(t, tool, "hello", `"count":2,"total":2`) })
	}
	calls.Wait()
	if _, err := tool.Call(t.Context(), host.Call{Args: json.RawMessage(`{"input":1}`)}); !errors.Is(err, abi.BadRequest) {
		t.Errorf("bad arguments gave %v", err)
	}
	check(t, tool.Close())
	want(t, tool, "", "the plugin is closed")
}

func TestBadManifestsAreRefusedWithTheirCause(t *testing.T) {
	dir := t.TempDir()
	home := filepath.Dir(save(t, dir, "home/sub/key", ""))
	hello := fmt.Sprintf(`{"wasm":[{"path":%q`, plugin(t, "hello"))
	for text, mention := range map[string]string{
		`{"wasm":[{"url":"https://plugin.invalid/a.wasm"}]}`: "no module is fetched",
		`{"wasm":[{"data":"AGFzbQEAAAACBQ=="}]}`:             "well-formed",
		`{}`:                                                 "lists no module",
		hello + `,"hash":"00"}]}`:                            "the manifest says 00",
		hello + `}],"timeout":1}`:                            `unknown field "timeout"`,
		hello + `}],"allowed_hosts":["https://a.invalid"]}`:  "not a host's name",
		hello + `}],"allowed_paths":{".":"/"}}`:              "no plugin may",
		hello + `}],"allowed_paths":{"ro:home/sub":"/"}}`:    "no plugin may",
	} {
		_, err := extism.Open(t.Context(), extism.Options{Name: "a", Manifest: save(t, dir, "a.json", text), Exclude: []string{filepath.Dir(home)}})
		if err == nil || !strings.Contains(err.Error(), mention) {
			t.Errorf("%s: got %v, want %q", text, err, mention)
		}
	}
}

func TestACallIsBounded(t *testing.T) {
	want(t, open(t, extism.Options{Manifest: plugin(t, "hello"), MaxOutput: 5}), "", "too_large")
	want(t, open(t, extism.Options{Manifest: plugin(t, "fail")}), "", "error Some error message")
	sleeper := extism.Options{Manifest: plugin(t, "sleep"), Config: map[string]string{"duration": "3600"}, Timeout: time.Second}
	want(t, open(t, sleeper), "", "time limit of 1s")
	if _, err := extism.Open(t.Context(), extism.Options{Name: "a", Manifest: plugin(t, "hello"), Memory: 1 << 16}); err == nil {
		t.Error("a plugin was opened with less memory than it needs")
	}
}

func TestRedirectsStayWithinTheAllowedHosts(t *testing.T) {
	var arrived atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if to := r.URL.Query().Get("to"); to != "" {
			http.Redirect(w, r, to, http.StatusFound)
			return
		}
		arrived.Add(1)
		w.Header().Set("X-Word", "hello")
	}))
	defer server.Close()
	tool := open(t, extism.Options{Manifest: manifest(t, t.TempDir(), "http_headers", `"allowed_hosts":["127.0.0.*"]`)})
	other := strings.Replace(server.URL, "127.0.0.1", "localhost", 1)
	want(t, tool, `{"url":"`+server.URL+`?to=/end"}`, `"x-word":"hello"`)
	want(t, tool, `{"url":"`+other+`"}`, "allowed_hosts")
	want(t, tool, `{"url":"`+server.URL+`?to=`+other+`"}`, "allowed_hosts")
	if arrived.Load() != 1 {
		t.Errorf("%d requests arrived, want 1", arrived.Load())
	}
}

func TestLinksDoNotLeadOutOfAFolder(t *testing.T) {
	dir := t.TempDir()
	file, secret := save(t, dir, "data/file", "inside"), save(t, dir, "secret", "outside")
	options := extism.Options{Manifest: manifest(t, dir, "read_write", `"allowed_paths":{"ro:data":"/mnt"},"config":{"path":"/mnt/file"}`)}
	options.Function = "try_write"
	want(t, open(t, options), "changed", "os error")
	options.Function = "try_read"
	reader := open(t, options)
	want(t, reader, "", "inside, error <nil>")
	check(t, os.Remove(file))
	if err := os.Symlink(secret, file); err != nil {
		t.Skip(err)
	}
	want(t, reader, "", "Permission denied")
}

func TestLogsAndPrintsGoOnlyToTheToolsLog(t *testing.T) {
	t.Setenv("EXTISM_ENABLE_WASI_OUTPUT", "1")
	var log strings.Builder
	for _, name := range []string{"log", "println"} {
		want(t, open(t, extism.Options{
			Manifest: plugin(t, name), Parameters: json.RawMessage(`{"type":"object"}`),
			Log: func(level, message string) { log.WriteString(level + ": " + message) },
		}), "hi", "error <nil>")
	}
	for _, mention := range []string{"trace: ", "error: ", "stdout: ", `{"input":"hi"}`} {
		if !strings.Contains(log.String(), mention) {
			t.Errorf("the log %q lacks %q", log.String(), mention)
		}
	}
}
