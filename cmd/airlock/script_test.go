package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"flag"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/build"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/openai/openaitest"
)

// sharedHome has each module compiled once for all tests.
var sharedHome string

type withHome struct{ *testing.M }

func (m withHome) Run() int {
	var err error
	if sharedHome, err = os.MkdirTemp("", "airlock-home-"); err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(sharedHome) }()
	return m.M.Run()
}

func TestMain(m *testing.M) { testscript.Main(withHome{m}, map[string]func(){"airlock": main}) }

func TestScripts(t *testing.T) {
	probe := filepath.Join(t.TempDir(), "probe.wasm")
	module, err := build.Go(t.Context(), "./testdata/probe")
	if err := errors.Join(err, os.WriteFile(probe, module, 0o600)); err != nil {
		t.Fatal(err)
	}
	live, dead := openaitest.NewServer(t, answer), openaitest.NewServer(t, answer)
	dead.Close()
	player := openaitest.NewServer(t, play)
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, "AIRLOCK_HOME="+sharedHome, "PROBE="+probe, "SERVER="+live.URL, "DEAD_SERVER="+dead.URL, "PLAYER="+player.URL)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "module": writeModule, "bytes": writeBytes, "result": checkResult, "keeprun": keepRun, "harmless": checkHarmless, "private": checkPrivate},
	})
}

// answer takes one key, and repeats any other in its refusal, as some servers do.
func answer(request openaitest.Request) openaitest.Response {
	if key := request.Header.Get("Authorization"); key != "" && key != "Bearer sk-right-0123456789" {
		return openaitest.Response{Status: http.StatusUnauthorized, Content: "unknown key: " + key}
	}
	return openaitest.Response{Content: `1. nine | "The ferry leaves at nine."`, Usage: &host.TokenUsage{Prompt: 100, Completion: 10}}
}

// play makes the tool calls that the goal lists, as in `Read {…} ; Glob {…}`. It
// then reports the model's name and what the calls returned, unless they included a report.
func play(request openaitest.Request) openaitest.Response {
	_, goal, _ := strings.Cut(request.Messages[1].Content, "# Goal\n")
	goal, _, _ = strings.Cut(goal, "\n")
	seen := []string{"model " + request.Model}
	for _, message := range request.Messages {
		if message.Role == abi.RoleTool {
			seen = append(seen, message.Content)
		}
	}
	report, _ := json.Marshal(map[string]string{"conclusion": strings.Join(seen, "\n")})
	call := abi.ToolCall{Name: "finish", Arguments: string(report)}
	if steps := strings.Split(goal, " ; "); strings.HasSuffix(goal, "}") && len(seen) <= len(steps) {
		call.Name, call.Arguments, _ = strings.Cut(steps[len(seen)-1], " ")
	}
	return openaitest.Response{ToolCalls: []abi.ToolCall{call}}
}

// exits CODE ARG... runs airlock, and wants that exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code, err := 0, ts.Exec("airlock", args[1:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	if ts.Check(err); strconv.Itoa(code) != args[0] {
		ts.Fatalf("the exit code is %d, want %s", code, args[0])
	}
}

// module [-import NAME] [-export NAME] [-cut BYTES] FILE REQUEST... writes a [sender].
func writeModule(ts *testscript.TestScript, _ bool, args []string) {
	flags := flag.NewFlagSet("module", flag.ContinueOnError)
	imported, exported, cut := flags.String("import", abi.ImportModule, ""), flags.String("export", abi.RunExport, ""), flags.Int("cut", 0, "")
	ts.Check(flags.Parse(args))
	module := sender(*imported, *exported, flags.Args()[1:])
	ts.Check(os.WriteFile(ts.MkAbs(flags.Arg(0)), module[:len(module)-*cut], 0o600))
}

// bytes FILE TEXT writes a file from the inside of a Go string.
func writeBytes(ts *testscript.TestScript, _ bool, args []string) {
	text, err := strconv.Unquote(`"` + args[1] + `"`)
	ts.Check(cmp.Or(err, os.WriteFile(ts.MkAbs(args[0]), []byte(text), 0o600)))
}

// result PATH=JSON... wants standard output to be one JSON value, with those values in it.
func checkResult(ts *testscript.TestScript, _ bool, args []string) {
	var result any
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &result))
	for _, arg := range args {
		path, want, _ := strings.Cut(arg, "=")
		value := result
		for key := range strings.SplitSeq(path, ".") {
			index, err := strconv.Atoi(key)
			if list, _ := value.([]any); err == nil && index < len(list) {
				value = list[index]
			} else {
				object, _ := value.(map[string]any)
				value = object[key]
			}
		}
		if got, _ := json.Marshal(value); string(got) != want && value != want {
			ts.Fatalf("%s is %s, want %s", path, got, want)
		}
	}
}
