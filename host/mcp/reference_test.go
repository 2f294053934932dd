package mcp

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
)

func referenceServer(t *testing.T, name string) string {
	t.Helper()
	bin := os.Getenv("AIRLOCK_MCP_BIN")
	if bin == "" {
		t.Skip("set AIRLOCK_MCP_BIN to the folder that .ci/mcp-servers prints")
	}
	return filepath.Join(bin, "mcp-server-"+name)
}

func TestReferenceFilesystem(t *testing.T) {
	dir := t.TempDir()
	s := connect(t, Options{Command: referenceServer(t, "filesystem"), Args: []string{dir}})
	in := func(dir string) string {
		args, _ := json.Marshal(map[string]string{"path": filepath.Join(dir, "a.txt"), "content": "héllo"})
		return string(args)
	}
	succeeds(t, s, "write_file", in(dir))
	if output := succeeds(t, s, "read_text_file", in(dir)); output.Text != "héllo" || !json.Valid(output.Data) {
		t.Errorf("%+v", output)
	}
	fails(t, s, "read_text_file", in(t.TempDir()), abi.ToolFailed, "Access denied")

	if err := s.link.(*process).command.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	<-s.link.(*process).exited
	fails(t, s, "read_text_file", in(dir), abi.ToolFailed, "it ended", "Its last words")
}

func TestReferenceEverythingOverStdio(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "ours")
	s := connect(t, Options{Command: referenceServer(t, "everything"), Env: map[string]string{"KEY": token}, Secrets: []string{token}})
	env := succeeds(t, s, "get-env", `{}`).Text
	if mentions(t, env, `"KEY": "[redacted]"`); strings.Contains(env, "OPENAI") {
		t.Error(env)
	}
	checkEverything(t, s)
}

func TestReferenceEverythingOverHTTP(t *testing.T) {
	server := exec.CommandContext(t.Context(), "node", "--require", "./testdata/loopback.cjs", referenceServer(t, "everything"), "streamableHttp")
	server.Env, _ = environment(nil)
	output, err := server.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() })
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if strings.HasPrefix(lines.Text(), "http://127.0.0.1:") {
			go func() { _, _ = io.Copy(io.Discard, output) }()
			checkEverything(t, connect(t, Options{URL: lines.Text()}))
			return
		}
	}
	t.Fatal("the server did not listen")
}

func checkEverything(t *testing.T, s *Server) {
	mentions(t, succeeds(t, s, "get-sum", `{"a":2,"b":40}`).Text, "42")
	mentions(t, succeeds(t, s, "get-tiny-image", `{}`).Text, "[Not shown: image, image/png")
	mentions(t, succeeds(t, s, "get-resource-links", `{"count":1}`).Text, "[Link to the resource")
	mentions(t, string(succeeds(t, s, "get-structured-content", `{"location":"Chicago"}`).Data), `"temperature"`)
	fails(t, s, "get-sum", `{"a":"two"}`, abi.ToolFailed, "validation")
	// The server lists these only for a client that offers what they need.
	for _, tool := range s.Tools() {
		if name := tool.Spec().Name; strings.Contains(name, "sampling") || strings.Contains(name, "elicit") || strings.Contains(name, "roots") {
			t.Errorf("%s is listed", name)
		}
	}
	if err := s.Close(); err != nil || len(s.Warnings()) > 0 {
		t.Error(err, s.Warnings())
	}
}
