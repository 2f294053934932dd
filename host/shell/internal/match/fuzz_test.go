package match

import (
	"math/rand/v2"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"
)

// FuzzCheck parses each accepted script again, and looks at it with none of the
// checker's code: it may only call what was granted.
func FuzzCheck(f *testing.F) {
	for _, c := range denials {
		f.Add(c.command[:min(len(c.command), 100)])
	}
	f.Add(`go test "a"'b'\c $D *.go 2>&1 | (ls; { ! ls; })`)
	scope := scopeOf([]string{"go test:*", "ls:*"})
	f.Fuzz(func(t *testing.T, command string) {
		script, err := Check(command, scope, root)
		if err != nil || strings.Contains(script, "{ cd -P ") {
			return
		}
		file, err := parse(script)
		if err != nil {
			t.Fatalf("%q became %q: %v", command, script, err)
		}
		for node := range syntax.Preorder(file) {
			switch node := node.(type) {
			case *syntax.CallExpr:
				if text := script[node.Pos().Offset():]; !strings.HasPrefix(text, "'go' 'test'") && !strings.HasPrefix(text, "'ls'") {
					t.Fatalf("%q became %q", command, script)
				}
			case *syntax.CmdSubst, *syntax.ProcSubst, *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.Assign, *syntax.FuncDecl:
				t.Fatalf("%q became %q", command, script)
			}
		}
	})
}

// TestBashRunsOnlyWhatWasChecked gives real bash the scripts of random commands.
// It has no programs, and none of the pieces can name a builtin or a path.
func TestBashRunsOnlyWhatWasChecked(t *testing.T) {
	bash, err := exec.LookPath("bash")
	if err != nil || runtime.GOOS != "linux" {
		t.Skip("it needs Linux and bash")
	}
	pieces := []string{
		"ok ", "ok ", "; ok ", "| ok ", "&& ok ", "no", "; no ", "$(no)", "`no`", " ", " ", "\n", "\r", "\t", "\\\n", "\\\r\n",
		"'", "'", `"`, `"`, `\`, "#", "$", "$a", "${a}", "(", ")", "{", "}", "{ ", ";", ",", "*", "[", "]", "!", "~", "=", "é", "2>&1", ">", "&",
	}
	random, scope := rand.New(rand.NewPCG(1, 2)), scopeOf([]string{"ok:*"})
	var input strings.Builder
	input.WriteString(`PATH=/none; a='$(no); no'; ok() { echo ok >&3; }; command_not_found_handle() { echo "ran $1" >&3; }; exec 3>&1` + "\n")
	accepted := 0
	for accepted < 1500 {
		command := "ok "
		for range 2 + random.IntN(8) {
			command += pieces[random.IntN(len(pieces))]
		}
		if script, err := Check(command, scope, root); err == nil {
			accepted++
			input.WriteString(script + "\n")
		}
	}
	cmd := exec.CommandContext(t.Context(), bash, "--norc")
	cmd.Dir, cmd.Env, cmd.Stdin = t.TempDir(), []string{}, strings.NewReader(input.String()+"true\n")
	output, err := cmd.CombinedOutput()
	if rest := strings.ReplaceAll(string(output), "ok\n", ""); err != nil || rest != "" || len(output) < accepted*len("ok\n") {
		t.Errorf("bash ended with %v after %d bytes, and printed:\n%.1000s", err, len(output), rest)
	}
}
