package match

import (
	"errors"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

const root = "/workspace"

// scopeOf takes one list of patterns for each party.
func scopeOf(lists ...[]string) host.Scope {
	var grants host.Grants
	for _, patterns := range lists {
		var list []host.Grant
		for _, pattern := range patterns {
			list = append(list, host.Grant{Tool: Tool, Pattern: pattern})
		}
		grants = append(grants, list)
	}
	return grants.Scope(Tool)
}

var usual = scopeOf([]string{"go test:*", "make lint", "ls *", "./run.sh", "eval:*", "git commit -m 'a b'"})

func TestAllowed(t *testing.T) {
	for command, want := range map[string]string{
		"go test":                           `'go' 'test'`,
		"go  'te'\\\n\"st\" ./... # ; rm":   `'go' 'test' './...'`,
		"make lint\nls && ! ls || ls |& ls": `'make' 'lint'; 'ls' && ! 'ls' || 'ls' |& 'ls'`,
		"( (ls); { ls; } ) >/dev/null 2>&1": `( ( 'ls' ); { 'ls'; } ) >/dev/null 2>&1`,
		`ls '$(a)' "\$b\"" \; '' it\'s`:     `'ls' '$(a)' '$b"' ';' '' 'it'\''s'`,
		`ls *.go "*"? [!a] {} HEAD@{1}`:     `'ls' *'.'go '*'? [!a] '{}' 'HEAD@{1}'`,
		`ls $A "${B}x" $? ~/a`:              `'ls' ${A} "${B}"'x' ${?} "${HOME}"'/'a`,
		`git commit -m "a b"`:               `'git' 'commit' '-m' 'a b'`,
	} {
		if got, err := Check(command, usual, root); err != nil || got != want {
			t.Errorf("%q\n got %s (%v)\nwant %s", command, got, err, want)
		}
	}
	for _, command := range []string{"cd a/b && go test", "cd /workspace && ./run.sh", "(cd a; ls); ./run.sh", "cd a; cd ../b"} {
		if _, err := Check(command, usual, root); err != nil {
			t.Errorf("%q: %v", command, err)
		}
	}
}

var denials = []struct{ command, part, grant string }{
	{"go testx", "go testx", "Bash(go testx:*)"},
	{"go", "`go`", "Bash(go:*)"},
	{"'go test'", "'go test'", "Bash"},
	{"make lint fix", "make lint fix", "Bash(make lint:*)"},
	{"make lint $A", "make lint $A", "Bash(make lint:*)"},
	{"go test; rm -r a", "`rm -r a`", "Bash(rm:*)"},
	{"go test\nrm -r a", "`rm -r a`", "Bash(rm:*)"},
	{"ls # \\\nrm -r a", "comment that ends in a backslash", "Bash"},
	{"ls && (ls | { go vet; id; })", "`id` needs the grant Bash(id:*)", "Bash(go vet:*)"},
	{"go t*", "go t*", "Bash(go:*)"},
	{"go $A test", "go $A test", "Bash(go:*)"},
	{"g? test", "computed command name", "Bash"},
	{"$A test", "computed command name", "Bash"},
	{"go {test,run}", "brace expansion", "Bash"},
	{"ls {Z..a}", "brace expansion", "Bash"},
	{"ls ~root", "tilde", "Bash"},
	{`ls "$(id)"`, "command substitution `$(id)`", "Bash"},
	{"ls `id`", "command substitution", "Bash"},
	{"ls ${ id;}", "command substitution", "Bash"},
	{"ls <(id)", "process substitution", "Bash"},
	{"ls $((a))", "$((a))", "Bash"},
	{"ls $[a]", "$[a]", "Bash"},
	{"ls ${a@P}", "${a@P}", "Bash"},
	{"ls ${!a}", "${!a}", "Bash"},
	{"ls ${a[b]}", "${a[b]}", "Bash"},
	{"ls ${PATH:=.}", "${PATH:=.}", "Bash"},
	{"ls @(a)", "@(a)", "Bash"},
	{`go $'test'`, "quoting", "Bash"},
	{"GOFLAGS=-exec=id go test", "assignment `GOFLAGS=-exec=id`", "Bash"},
	{"PATH=.; ls", "assignment", "Bash"},
	{"export PATH=.", "assignment", "Bash"},
	{"'export' PATH=.", "builtin", "Bash"},
	{"eval id", "builtin", "Bash"},
	{"ls() { id; }", "function", "Bash"},
	{"ls &", "background", "Bash"},
	{"coproc ls", "construct", "Bash"},
	{"for PATH in .; do ls; done", "construct", "Bash"},
	{"[[ -v a ]]", "construct", "Bash"},
	{"((a))", "arithmetic", "Bash"},
	{"ls > a", "redirection `> a`", "Bash"},
	{"> a", "redirection", "Bash"},
	{"ls < a", "redirection", "Bash"},
	{"ls >& a", "redirection", "Bash"},
	{"(ls) 2>> a", "redirection", "Bash"},
	{"ls {PATH}>/dev/null", "redirection", "Bash"},
	{"ls > /dev/null$A", "redirection", "Bash"},
	{"ls <<A\n$(id)\nA", "redirection", "Bash"},
	{"ls 'a", "cannot be parsed", "Bash"},
	{"cd", "`cd`", "Bash(cd:*)"},
	{"cd -", "cd -", "Bash(cd:*)"},
	{"cd a/../..", "cd a/../..", "Bash(cd:*)"},
	{"cd /workspaces", "cd /workspaces", "Bash(cd:*)"},
	{"cd a && ./run.sh", "./run.sh", "Bash(cd:*)"},
	{strings.Repeat("( ", 5000) + "ls" + strings.Repeat(")", 5000), "nesting", "Bash"},
	{strings.Repeat("ls|", 200) + "ls", "more than 128 commands", "Bash"},
	{"ls " + strings.Repeat("a", maxParsedBytes), "more than 16384 bytes", "Bash"},
}

func TestDenied(t *testing.T) {
	for _, c := range denials {
		script, err := Check(c.command, usual, root)
		denial, ok := errors.AsType[*abi.Error](err)
		if !ok || denial.Code != abi.Denied || !strings.Contains(denial.Message, c.part) || denial.Grant != c.grant {
			t.Errorf("%.60q: got %q, %#v; want a denial with %q and %s", c.command, script, err, c.part, c.grant)
		}
	}
}

func TestTheWholeToolRunsTheTextAsItIs(t *testing.T) {
	const command = "for a in $(ls); do echo $a > b; done"
	if got, err := Check(command, scopeOf([]string{""}, []string{"ls", "*"}), root); err != nil || got != command {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := Check(strings.Repeat("a", maxBytes+1), scopeOf([]string{""}), root); !errors.Is(err, abi.TooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestEveryPartyMustAgree(t *testing.T) {
	scope := scopeOf([]string{""}, []string{"go:*"}, []string{"go test:*", "ls"})
	for command, allowed := range map[string]bool{"go test ./...": true, "go vet": false, "ls": false, "go test $(id)": false} {
		if _, err := Check(command, scope, root); (err == nil) != allowed {
			t.Errorf("%q: got %v", command, err)
		}
	}
	if _, err := Check("cd a", host.Scope{}, root); !errors.Is(err, abi.Denied) {
		t.Errorf("with no grant: got %v", err)
	}
}

func TestAMalformedPatternCoversNothing(t *testing.T) {
	for _, pattern := range []string{":*", "ls*", "ls; id", "ls && id", "ls > a", "ls &", "! ls", "A=b ls", "ls # a", "$A:*", "'ls"} {
		_, err := Check("ls", scopeOf([]string{pattern}), root)
		if !errors.Is(err, abi.Denied) || !strings.Contains(err.Error(), "covers nothing") {
			t.Errorf("%q: got %v", pattern, err)
		}
	}
}
