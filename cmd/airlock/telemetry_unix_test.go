//go:build unix

package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
)

func TestTelemetryOfAServiceIsSentAtItsShutdown(t *testing.T) {
	c, log := newCollector(t), &bytes.Buffer{}
	serve := exec.CommandContext(t.Context(), "airlock", "serve", "--listen", "127.0.0.1:0")
	serve.Env, serve.Stderr = append(c.env("right"), "AIRLOCK_HOME="+t.TempDir()), log
	stdout, err := serve.StdoutPipe()
	if err := errors.Join(err, serve.Start()); err != nil {
		t.Fatal(err)
	}
	lines := bufio.NewScanner(stdout)
	lastWord := func() string {
		lines.Scan()
		return lines.Text()[strings.LastIndexByte(lines.Text(), ' ')+1:]
	}
	token, address := lastWord(), lastWord()
	send := func(method, path string, body []byte) (reply struct{ ID, Status string }) {
		request, err := http.NewRequestWithContext(t.Context(), method, address+path, bytes.NewReader(body))
		if err != nil {
			t.Fatal(err)
		}
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(json.NewDecoder(response.Body).Decode(&reply), response.Body.Close()); err != nil || response.StatusCode >= 300 {
			t.Fatalf("%s %s: %s, %v", method, path, response.Status, err)
		}
		return reply
	}
	send(http.MethodPut, "/v1/agents/quick", sender(abi.ImportModule, abi.RunExport, []string{`{"op":"finish","result":{"conclusion":"yes"}}`}))
	run := send(http.MethodPost, "/v1/runs", []byte(`{"agent":"quick","brief":{"goal":"confidential"}}`))
	send(http.MethodGet, "/v1/runs/"+run.ID+"?wait=30s", nil)
	if err := errors.Join(serve.Process.Signal(os.Interrupt), serve.Wait()); err != nil {
		t.Fatalf("%v: %s", err, log)
	}
	if spans := c.spans(t); len(spans) != 1 || !bytes.Contains(c.got("/v1/metrics"), []byte("airlock.runs")) {
		t.Errorf("the spans are %q, and the metrics %q", spans, c.got("/v1/metrics"))
	}
	if strings.Count(log.String(), `msg="run finished" run=`+run.ID) != 1 || strings.Contains(log.String(), "confidential") {
		t.Errorf("the log is\n%s", log)
	}
}
