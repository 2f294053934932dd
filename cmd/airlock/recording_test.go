package main

import (
	"encoding/json"
	"os"
	"regexp"

	"github.com/rogpeppe/go-internal/testscript"
)

// keeprun sets $RUN from a result on standard output, since "last" may be another script's.
func keepRun(ts *testscript.TestScript, _ bool, _ []string) {
	var result struct {
		ID string `json:"run_id"`
	}
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &result))
	ts.Setenv("RUN", result.ID)
}

var steering = regexp.MustCompile(`[\x00-\x08\x0b-\x1f\x7f-\x9f\x{202e}]`)

// harmless wants nothing in the output that a terminal would obey.
func checkHarmless(ts *testscript.TestScript, _ bool, _ []string) {
	if found := steering.FindString(ts.ReadFile("stdout") + ts.ReadFile("stderr")); found != "" {
		ts.Fatalf("the output has %q", found)
	}
}

// private FILE wants a file that only its owner can read.
func checkPrivate(ts *testscript.TestScript, _ bool, args []string) {
	info, err := os.Stat(ts.MkAbs(args[0]))
	if ts.Check(err); info.Mode().Perm() != 0o600 {
		ts.Fatalf("its mode is %v", info.Mode())
	}
}
