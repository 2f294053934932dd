package build_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/build"
	"github.com/airlock/airlock/runtime"
)

// source is an agent without the SDK, so that it builds outside this module.
const source = `package main

import "unsafe"

//go:wasmimport airlock_v1 call
func call(request unsafe.Pointer, length uint32) uint32

//go:wasmexport airlock_run
func run() {
	request := []byte("{\"op\":\"finish\",\"result\":{\"conclusion\":\"built\"}}")
	call(unsafe.Pointer(&request[0]), uint32(len(request)))
}

func main() {}
`

func enterProject(t *testing.T, code, manifest string) {
	t.Helper()
	t.Chdir(t.TempDir())
	for name, text := range map[string]string{"go.mod": "module agent\n\ngo 1.26\n", "main.go": code, build.ManifestFile: manifest} {
		if text == "" {
			continue
		}
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func mustBuild(t *testing.T) []byte {
	t.Helper()
	module, err := build.Go(t.Context(), ".")
	if err != nil {
		t.Fatal(err)
	}
	return module
}

func TestSameBytesFromAnotherFolderAndShell(t *testing.T) {
	enterProject(t, source, "")
	first := mustBuild(t)
	enterProject(t, source, "")
	t.Setenv("GOFLAGS", "-gcflags=-N")
	if !bytes.Equal(first, mustBuild(t)) {
		t.Error("two builds differ")
	}
	if bytes.Contains(first, []byte(abi.ManifestSection)) {
		t.Error("a folder without a manifest gave a module with one")
	}
}

func TestModuleRunsAndCarriesItsManifest(t *testing.T) {
	enterProject(t, source, "\uFEFF{\"name\": \"greeter\",\r\n\"tools\": [], \"limits\": {\"memory\": \"32MiB\"}}\r\n")
	r, err := runtime.New(runtime.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	agent, err := r.Load(t.Context(), mustBuild(t))
	if err != nil {
		t.Fatal(err)
	}
	// An empty list asks for nothing, where none asks for everything.
	if m := agent.Manifest; m.Name != "greeter" || m.Tools == nil || m.Limits.Memory != 32<<20 {
		t.Errorf("got the manifest %+v", m)
	}
	if result, err := r.Run(t.Context(), agent, abi.Brief{Goal: "go"}, runtime.RunOptions{}); err != nil || result.Conclusion != "built" {
		t.Errorf("got %+v, %v", result, err)
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	for name, c := range map[string]struct{ code, manifest, pkg, want string }{
		"does not compile": {"package main\nfunc main() { missing() }", "", ".", "main.go:2:15: undefined: missing"},
		"not main":         {"package library", "", ".", "main package"},
		"no such folder":   {source, "", "./elsewhere", "elsewhere"},
		"a flag":           {source, "", "-n", "-n"},
		"misspelt field":   {source, `{"name":"a","tool":[]}`, ".", `airlock.json: unknown field "tool"`},
		"cut manifest":     {source, `{"name":`, ".", "airlock.json: invalid JSON"},
	} {
		t.Run(name, func(t *testing.T) {
			enterProject(t, c.code, c.manifest)
			if _, err := build.Go(t.Context(), c.pkg); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want an error with %q", err, c.want)
			}
		})
	}
}

func TestCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := build.Go(ctx, "."); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestWithoutAToolchain(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	if _, err := build.Go(t.Context(), "."); err == nil || !strings.Contains(err.Error(), "needs the Go toolchain") {
		t.Errorf("got %v", err)
	}
}
