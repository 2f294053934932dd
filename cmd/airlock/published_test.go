//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host/openai/openaitest"
	"github.com/airlock/airlock/host/shell"
)

func needSandbox(t *testing.T) {
	t.Helper()
	if err := shell.Available(); err != nil && os.Getenv("CI") != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip(err)
	}
}

func writeFiles(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func command(t *testing.T, dir, stdin string, words ...string) string {
	t.Helper()
	if _, err := exec.LookPath(words[0]); err != nil && os.Getenv("CI") == "" {
		t.Skipf("this test needs %s", words[0])
	}
	c := exec.CommandContext(t.Context(), words[0], words[1:]...)
	c.Dir, c.Stdin = dir, strings.NewReader(stdin)
	output, err := c.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", words, err, output)
	}
	return strings.TrimSpace(string(output))
}

type outcome struct {
	abi.Result
	Patch   string
	Changed []string
}

// runToEnd runs airlock with more variables, and wants a result that is ok.
func runToEnd(t *testing.T, env []string, args ...string) (o outcome, everything string) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	c := exec.CommandContext(t.Context(), "airlock", append(args, "--json")...)
	c.Env, c.Stdout, c.Stderr = append([]string{"AIRLOCK_HOME=" + sharedHome, "PATH=" + os.Getenv("PATH")}, env...), &stdout, &stderr
	if err := c.Run(); err != nil || json.Unmarshal(stdout.Bytes(), &o) != nil {
		t.Fatalf("%v:\n%s\n%s", err, &stdout, &stderr)
	}
	return o, stdout.String() + stderr.String()
}

// buggyRepository has a failing test that needs a module from the module cache.
func buggyRepository(t *testing.T) string {
	dir := t.TempDir()
	sums, _ := os.ReadFile("../../go.sum")
	writeFiles(t, dir, map[string]string{
		"go.mod": "module example.com/match\n\ngo 1.22\n\nrequire " + command(t, ".", "", "go", "list", "-m", "github.com/bmatcuk/doublestar/v4") + "\n",
		"go.sum": string(sums),
		"match.go": `package match

import "github.com/bmatcuk/doublestar/v4"

func IsGo(path string) bool { return doublestar.MatchUnvalidated("*.go", path) }
`,
		"match_test.go": `package match

import "testing"

func TestNested(t *testing.T) {
	if !IsGo("a/b.go") {
		t.Fatal("a file in a folder does not match")
	}
}
`,
	})
	command(t, dir, "", "git", "init", "--quiet")
	command(t, dir, "", "git", "add", ".")
	command(t, dir, "", "git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--quiet", "-m", "Start")
	return dir
}

func TestAPublishedAgentFixesABugOnlyAsFarAsItIsAllowed(t *testing.T) {
	const agent = "../../../shared/data/agents/voltagent/debugger.md"
	if _, err := os.Stat(agent); err != nil {
		t.Skip("the published agents are not in ../shared/data/agents")
	}
	needSandbox(t)
	dir, server := buggyRepository(t), openaitest.NewServer(t, play)
	steps := strings.Join([]string{
		`Grep {"pattern":"IsGo"}`, `Read {"file_path":"match.go"}`, `Bash {"command":"go test -vet=off ./..."}`,
		`Edit {"file_path":"match.go","old_string":"\"*.go\"","new_string":"\"**/*.go\""}`,
		`Bash {"command":"go test -vet=off ./..."}`, `Bash {"command":"git diff"}`, `Bash {"command":"go test ./... && touch pwned"}`,
	}, " ; ")
	run := []string{"run", agent, steps, "--dir", dir, "--model", "scripted", "--base-url", server.URL}

	looked, said := runToEnd(t, nil, run...)
	if len(looked.Denials) != 2 || looked.Denials[0].Grant != "Bash" || looked.Denials[1].Grant != "Edit" || !strings.Contains(said, "add: --allow Write --allow Edit --allow Bash") {
		t.Errorf("with only --dir:\n%s", said)
	}
	cache := command(t, ".", "", "go", "env", "GOMODCACHE")
	fixed, said := runToEnd(t, []string{"GOMODCACHE=" + cache}, append(run, "--propose", "--allow", "Edit(*.go)", "--allow", "Bash(go test:*)", "--allow", "Bash(git diff)",
		"--mount", command(t, ".", "", "go", "env", "GOROOT"), "--mount", cache,
		"--env", "GOMODCACHE")...)
	rest := fixed.Conclusion
	for _, want := range []string{"match_test.go", "MatchUnvalidated", "a file in a folder does not match", "ok  \texample.com/match", `+func IsGo`, "touch"} {
		var found bool
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("the agent did not go on to see %q:\n%s", want, said)
		}
	}
	if status := command(t, dir, "", "git", "status", "--porcelain"); status != "" || len(fixed.Denials) != 1 {
		t.Fatalf("the repository has the changes %q, and the denials are %+v", status, fixed.Denials)
	}
	command(t, dir, fixed.Patch, "git", "apply")
	command(t, dir, "", "go", "test", "./...")
}

func TestAConfiguredSecretAppearsNowhere(t *testing.T) {
	needSandbox(t)
	secrets := map[string]string{"OPENAI_API_KEY": "sk-model-0123456789", "SITE_TOKEN": "site-0123456789abcdef", "BUILD_TOKEN": "build-0123456789abcdef"}
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/fail" {
			w.WriteHeader(http.StatusForbidden)
		}
		_, _ = fmt.Fprintf(w, "signed in: %t, you sent %s", r.Header.Get("Authorization") == "Bearer "+secrets["SITE_TOKEN"], r.Header.Get("Authorization"))
	}))
	defer site.Close()
	// The model says its key, as a server's error page might.
	server := openaitest.NewServer(t, func(r openaitest.Request) openaitest.Response {
		response := play(r)
		response.Content = "I was sent " + r.Header.Get("Authorization")
		return response
	})
	home, dir, address := t.TempDir(), t.TempDir(), strings.TrimPrefix(site.URL, "http://")
	env := []string{"AIRLOCK_HOME=" + home}
	for name, value := range secrets {
		env = append(env, name+"="+value)
	}
	writeFiles(t, home, map[string]string{
		"settings.toml": fmt.Sprintf("[shell]\nenv = [\"BUILD_TOKEN\"]\n[[web.credentials]]\ndomain = %q\nheader = \"Authorization\"\nvalue = \"Bearer ${SITE_TOKEN}\"\n", address),
		"any.md":        "---\nname: any\n---\n",
	})
	writeFiles(t, dir, map[string]string{"notes.txt": strings.Join(env[1:], "\n")})
	steps := fmt.Sprintf(`WebFetch {"url":"%s"} ; WebFetch {"url":"%[1]s/fail"} ; Read {"file_path":"notes.txt"} ; Grep {"pattern":"=","output_mode":"content"} ; `+
		`Bash {"command":"env; echo $BUILD_TOKEN | base64; cat notes.txt %s/settings.toml"}`, site.URL, home)
	log := filepath.Join(t.TempDir(), "log")
	result, everything := runToEnd(t, env, "run", filepath.Join(home, "any.md"), steps, "--dir", dir, "--log", log,
		"--allow", "Bash", "--allow", "WebFetch(domain:"+address+")", "--model", "scripted", "--base-url", server.URL)

	// All that entered the guest's memory came back out in its model requests.
	logged, _ := os.ReadFile(log)
	everything += string(logged)
	for _, request := range server.Requests() {
		everything += string(request.Body)
	}
	for name, value := range secrets {
		if strings.Contains(everything, value) {
			t.Errorf("the value of %s got out", name)
		}
	}
	if c := result.Conclusion; !strings.Contains(c, "signed in: true") || !strings.Contains(c, "BUILD_TOKEN=[redacted]") || strings.Contains(c, "web.credentials") || len(logged) == 0 {
		t.Errorf("the agent saw:\n%s", c)
	}
}

func TestToolsFromTheSettings(t *testing.T) {
	bin := os.Getenv("AIRLOCK_MCP_BIN")
	if bin == "" {
		t.Skip("set AIRLOCK_MCP_BIN to what .ci/mcp-servers prints")
	}
	home, served, server := t.TempDir(), t.TempDir(), openaitest.NewServer(t, play)
	plugin := filepath.Join(command(t, ".", "", "go", "list", "-m", "-f", "{{.Dir}}", "github.com/extism/go-sdk"), "wasm", "count_vowels.wasm")
	writeFiles(t, served, map[string]string{"a.txt": "served text"})
	writeFiles(t, home, map[string]string{
		"settings.toml": fmt.Sprintf("[mcp.files]\ncommand = %q\nargs = [%q]\n[plugins.vowels]\nmanifest = %q\n", filepath.Join(bin, "mcp-server-filesystem"), served, plugin),
		"any.md":        "---\ntools: mcp__files, vowels\n---\n",
	})
	steps := fmt.Sprintf(`mcp__files__read_text_file {"path":"%s/a.txt"} ; mcp__files__write_file {"path":"%[1]s/b.txt","content":"x"} ; vowels {"input":"banana"}`, served)
	result, said := runToEnd(t, []string{"AIRLOCK_HOME=" + home}, "run", filepath.Join(home, "any.md"), steps,
		"--allow", "mcp__files__read_text_file", "--allow", "vowels", "--model", "scripted", "--base-url", server.URL)
	if _, err := os.Stat(filepath.Join(served, "b.txt")); err == nil || len(result.Denials) != 1 ||
		!strings.Contains(result.Conclusion, "served text") || !strings.Contains(result.Conclusion, `"count":3`) {
		t.Error(said)
	}
	if untrusted, said := runToEnd(t, nil, "run", plugin, "banana"); !strings.Contains(untrusted.Conclusion, `"count":3`) {
		t.Errorf("as an agent:\n%s", said)
	}
}
