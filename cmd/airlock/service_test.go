package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/cmd/airlock/internal/settings"
	"github.com/airlock/airlock/runtime"
)

// inServiceFolder makes a folder of files the current one, with "home" in it as Airlock's.
func inServiceFolder(t *testing.T, files map[string]string) (top string) {
	top = t.TempDir()
	for name, content := range files {
		path := filepath.Join(top, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	t.Chdir(top)
	t.Setenv("AIRLOCK_HOME", filepath.Join(top, "home"))
	return top
}

func openTestService(t *testing.T, grants func(settings.Settings) []string, args ...string) (*service, error) {
	var f serviceFlags
	flags := pflag.NewFlagSet("service", pflag.ContinueOnError)
	f.register(flags)
	if err := flags.Parse(append(args, "--model", "offline-bm25")); err != nil {
		t.Fatal(err)
	}
	s, err := f.open(t.Context(), t.Output(), grants)
	if err == nil {
		t.Cleanup(s.close)
		_, err = s.start()
	}
	return s, err
}

func TestAServiceHasOnlyTheOperatorsAgentsAndWorkspaces(t *testing.T) {
	quoter := sender(abi.ImportModule, abi.RunExport, []string{
		`{"op":"tool","name":"Read","args":{"file_path":"name"}}`,
		`{"op":"finish","result":{"conclusion":"c","evidence":[{"source":"name","quote":"This is the folder of the docs."}]}}`,
	})
	top := inServiceFolder(t, map[string]string{
		"home/settings.toml": "[workspaces]\ndocs = '../docs'\ncode = 'missing'\n[agents.quoter]\npath = 'quoter.wasm'\n[agents.gone]\npath = 'gone.wasm'\n" +
			"[mcp.unwanted]\ncommand = './no-such-program'\n",
		"home/quoter.wasm": string(quoter), "docs/name": "This is the folder of the docs.", "code/name": "This is the folder of the code.",
		".claude/agents/local.md": "---\nname: local\ndescription: d\n---\nHello.",
	})
	if _, err := openTestService(t, everyGrant, "--workspace", "code=code"); err == nil || !strings.Contains(err.Error(), "mcp__unwanted") {
		t.Errorf("a server that may be granted was not started: %v", err)
	}
	s, err := openTestService(t, func(settings.Settings) []string { return []string{"*"} }, "--workspace", "code=code")
	if err != nil || !slices.Equal(s.workspaces, []string{"code", "docs"}) || s.memory == nil {
		t.Fatalf("got %+v, %v", s, err)
	}
	resolver := s.options.Resolver
	if _, err := resolver.Resolve(t.Context(), "", "local"); !errors.Is(err, abi.NotFound) {
		t.Errorf("an agent of the current folder: %v", err)
	}
	if _, err := resolver.Resolve(t.Context(), "", "gone"); err == nil || strings.Contains(err.Error(), top) {
		t.Errorf("an agent whose file is gone: %v", err)
	}
	// What is listed is what runs, even if its file is replaced in between.
	_, _ = resolver.List(t.Context(), "")
	if err := os.WriteFile("home/quoter.wasm", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	agent, err := resolver.Resolve(t.Context(), "", "quoter")
	if err != nil {
		t.Fatal(err)
	}
	for name, verified := range map[string]bool{"docs": true, "code": false, "": false} {
		result, err := s.loader.Runtime.Run(t.Context(), agent, abi.Brief{Goal: "g"}, runtime.RunOptions{Allow: []string{"Read"}, Workspace: name})
		if err != nil || !result.OK || result.Evidence[0].Verified != verified {
			t.Errorf("in %q: %+v, %v", name, result, err)
		}
	}
}

func TestAServiceWithNoWorkspaceStillHasTheTools(t *testing.T) {
	inServiceFolder(t, nil)
	s, err := openTestService(t, everyGrant)
	if err != nil {
		t.Fatal(err)
	}
	var refusals []string
	s.options.Events = func(event runtime.Event) {
		if event.Error != nil && strings.Contains(event.Error.Message, "has no workspace") {
			refusals = append(refusals, event.Text)
		}
	}
	airlock, err := runtime.New(s.options)
	if err != nil {
		t.Fatal(err)
	}
	defer airlock.Close()
	tools := []string{"Read", "Grep", "Glob", "Write", "Edit", "Bash"}
	var requests []string
	for _, tool := range tools {
		requests = append(requests, fmt.Sprintf(`{"op":"tool","name":%q,"args":{}}`, tool))
	}
	agent, err := airlock.Load(t.Context(), sender(abi.ImportModule, abi.RunExport, requests))
	if err == nil {
		_, err = airlock.Run(t.Context(), agent, abi.Brief{Input: json.RawMessage("1")}, runtime.RunOptions{Allow: tools})
	}
	if err != nil || !slices.Equal(refusals, tools) {
		t.Errorf("these refused: %q (%v)", refusals, err)
	}
}

func TestAServiceRefusesBadWorkspaces(t *testing.T) {
	inServiceFolder(t, map[string]string{"home/settings.toml": "", "a/file": ""})
	for given, mention := range map[string]string{
		"a": "NAME=PATH", "a=": "NAME=PATH", "a=a a=a": "twice", "../a=a": "cannot be named", "a=missing": "the workspace a", "a=home": "excluded",
	} {
		var args []string
		for pair := range strings.FieldsSeq(given) {
			args = append(args, "--workspace", pair)
		}
		if _, err := openTestService(t, everyGrant, args...); err == nil || !strings.Contains(err.Error(), mention) {
			t.Errorf("%s: %v", given, err)
		}
	}
}
