package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/airlock/airlock/runtime/server"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && (os.Args[1] == "example" || os.Args[1] == "compile") {
		main()
		return
	}
	m.Run()
}

func TestATenantUploadsAndRunsAnAgent(t *testing.T) {
	example := exec.CommandContext(t.Context(), must(os.Executable()), "example")
	example.Dir = t.TempDir()
	stdout := must(example.StdoutPipe())
	if err := example.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = example.Wait() })
	var url, token string
	must(fmt.Fscan(stdout, &url, &token))
	call := func(method, path, body string) (run server.Run) {
		request := must(http.NewRequestWithContext(t.Context(), method, url+path, strings.NewReader(body)))
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = response.Body.Close() }()
		if err := json.NewDecoder(response.Body).Decode(&run); err != nil || response.StatusCode >= http.StatusBadRequest {
			t.Fatalf("%s %s: %s, %v", method, path, response.Status, err)
		}
		return run
	}
	call(http.MethodPut, "/v1/agents/mine", string(must(os.ReadFile("../../runtime/internal/guesttest/modules/finish.wasm"))))
	id := call(http.MethodPost, "/v1/runs", `{"agent":"mine","brief":{"goal":"Go"}}`).ID
	if run := call(http.MethodGet, "/v1/runs/"+id+"?wait=1m", ""); run.Tenant != "acme" || run.Result == nil || run.Result.Conclusion != "ok" {
		t.Errorf("got %+v", run)
	}
}

func TestTheManualShowsThisCode(t *testing.T) {
	read := func(path string) string { return strings.Join(strings.Fields(string(must(os.ReadFile(path)))), " ") }
	if block := regexp.MustCompile("```go (.*?) ```").FindStringSubmatch(read("../../docs/serve.md")); block == nil || !strings.Contains(read("main.go"), block[1]) {
		t.Errorf("this is in the manual, but not in the example: %s", block)
	}
}
