package main

import (
	"bufio"
	"cmp"
	"encoding/base64"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/registrytest"
)

// TestPublishingScripts gives each script its own home, Docker config and registry.
func TestPublishingScripts(t *testing.T) {
	type ownRegistry struct{}
	testscript.Run(t, testscript.Params{
		Dir: "testdata/publishing", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, "AIRLOCK_HOME="+filepath.Join(env.WorkDir, "home"), "DOCKER_CONFIG="+filepath.Join(env.WorkDir, "docker"))
			env.Values[ownRegistry{}] = &scriptRegistry{t: env.T().(testing.TB)}
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "result": checkResult, "private": checkPrivate, "harmless": checkHarmless,
			"agent": writeAgent, "keep": keepText, "login": storeLogin, "swap": swapBytes,
			"registry": func(ts *testscript.TestScript, _ bool, args []string) {
				useRegistry(ts, ts.Value(ownRegistry{}).(*scriptRegistry), args[0])
			},
		},
	})
}

// registry public|private|silent starts one at $REGISTRY, and "registry stop" ends it.
func useRegistry(ts *testscript.TestScript, r *scriptRegistry, verb string) {
	switch verb {
	case "public":
		r.Server = registrytest.Public(r.t)
	case "private":
		r.Server = registrytest.Private(r.t)
	case "silent":
		silent := httptest.NewUnstartedServer(nil) // It listens, and never accepts.
		ts.Defer(silent.Close)
		r.Server = registrytest.Server{Host: silent.Listener.Addr().String(), Stop: silent.Close}
	case "stop":
		r.Stop()
	}
	ts.Setenv("REGISTRY", r.Host)
}

type scriptRegistry struct {
	registrytest.Server
	t testing.TB
}

// login PASSWORD stores credentials for $REGISTRY, as 'docker login' does.
func storeLogin(ts *testscript.TestScript, _ bool, args []string) {
	account := base64.StdEncoding.EncodeToString([]byte(registrytest.User + ":" + args[0]))
	config := fmt.Sprintf(`{"auths":{%q:{"auth":%q}}}`, ts.Getenv("REGISTRY"), account)
	ts.Check(os.MkdirAll(ts.Getenv("DOCKER_CONFIG"), 0o700))
	ts.Check(os.WriteFile(filepath.Join(ts.Getenv("DOCKER_CONFIG"), "config.json"), []byte(config), 0o600))
}

// agent FILE MANIFEST CONCLUSION REQUEST... writes a [sender] that makes the requests and concludes.
func writeAgent(ts *testscript.TestScript, _ bool, args []string) {
	var manifest abi.Manifest
	ts.Check(abi.Decode([]byte(args[1]), &manifest))
	finish := fmt.Sprintf(`{"op":"finish","result":{"conclusion":%q}}`, args[2])
	module, err := manifest.AppendTo(sender(abi.ImportModule, abi.RunExport, append(args[3:], finish)))
	ts.Check(cmp.Or(err, os.WriteFile(ts.MkAbs(args[0]), module, 0o600)))
}

// keep NAME [FILE] sets a variable to standard output, or to a file's text.
func keepText(ts *testscript.TestScript, _ bool, args []string) {
	ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile(append(args, "stdout")[1])))
}

// swap GLOB OLD NEW changes the files that hold a text, of which there must be one.
func swapBytes(ts *testscript.TestScript, _ bool, args []string) {
	paths, _ := filepath.Glob(ts.MkAbs(args[0]))
	paths = slices.DeleteFunc(paths, func(path string) bool { return !strings.Contains(ts.ReadFile(path), args[1]) })
	if len(paths) != 1 {
		ts.Fatalf("%d files hold %q", len(paths), args[1])
	}
	ts.Check(os.WriteFile(paths[0], []byte(strings.Replace(ts.ReadFile(paths[0]), args[1], args[2], 1)), 0o600))
}

// A typist answers each prompt with one line.
type typist struct {
	keys io.Writer
	line string
}

func (t typist) Write(prompt []byte) (int, error) {
	go func() { _, _ = io.WriteString(t.keys, t.line) }()
	return len(prompt), nil
}

func TestOnlyAYesConsentsToAnUpdate(t *testing.T) {
	for line, want := range map[string]bool{"y\n": true, "Yes\r\n": true, "\n": false, "yesterday\n": false} {
		keyboard, keys := io.Pipe()
		user := &prompter{keyboard: bufio.NewReader(keyboard), screen: typist{keys, line}}
		if got := consents(t.Context(), user); got != want {
			t.Errorf("%q: consent is %v", line, got)
		}
		_ = keys.Close()
	}
}
