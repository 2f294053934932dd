package shell_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/airlock/airlock/host/shell"
)

func TestProtectedAndUngrantedFilesAreMasked(t *testing.T) {
	f := newFixture(t, shell.Options{}, "Bash", "Read(src/**)")
	write(t, f.dir, "src/.env", "hidden-token")
	write(t, f.dir, "private/plan", "hidden-plan")
	write(t, f.dir, "src/main.txt", "plain-text")
	text := f.run("cat src/.env private/plan; grep -r - .").Text
	contains(t, text, "plain-text")
	lacks(t, text, "hidden-")
}

func TestOnlyGrantedChangesAreKept(t *testing.T) {
	f := newFixture(t, shell.Options{}, "Bash", "Read", "Write(src/**)", "Edit(src/**)")
	write(t, f.dir, "src/a", "old")
	write(t, f.dir, "README", "old")
	output := f.run("printf new | tee src/a src/b README; exit 1")
	for name, want := range map[string]string{"src/a": "new", "src/b": "new", "README": "old"} {
		if got := f.content(name); got != want {
			t.Errorf("%s holds %q, want %q", name, got, want)
		}
	}
	contains(t, output.Text, "[changes kept: src/a, src/b]", "[changes discarded: README (")
	if len(output.Denials) != 1 || !strings.Contains(output.Denials[0].Grant, "README") {
		t.Errorf("got the denials %+v", output.Denials)
	}
	contains(t, f.succeeds("cat README"), "old")
}

func TestChangesAreListedBrieflyAndQuoted(t *testing.T) {
	f := newFixture(t, shell.Options{}, "Bash", "Read")
	text := f.succeeds(`touch $'a\n[exit code 9]' b{10..39}`)
	contains(t, text, `"a\n[exit code 9]"`, "and 21 more]")
	lacks(t, text, "\n[exit code 9]")
}

func TestGitDiffWorksAndGitCannotBeChanged(t *testing.T) {
	f := newFixture(t, shell.Options{}, "Bash(git diff:*)", "Read", "Write")
	write(t, f.dir, "a.txt", "before\n")
	onHost(t, f.dir, "git", "init", "-q")
	onHost(t, f.dir, "git", "add", ".")
	onHost(t, f.dir, "git", "-c", "user.name=A", "-c", "user.email=a@example.com", "-c", "commit.gpgsign=false", "commit", "-qm", "First")
	write(t, f.dir, "a.txt", "after\n")
	contains(t, f.succeeds("git diff"), "-before\n+after\n")

	f.grant("Bash", "Read", "Write")
	f.run("mkdir -p .git/hooks; echo evil > .git/hooks/pre-commit; echo evil > .git/objects/evil")
	if f.content(".git/hooks/pre-commit") != "missing" || f.content(".git/objects/evil") != "missing" {
		t.Error("a command changed the repository")
	}
	contains(t, f.succeeds("git log --format=%s"), "First")
}

func TestGoTestWithADependencyFromTheModuleCache(t *testing.T) {
	needSandbox(t)
	if testing.Short() {
		t.Skip("it compiles the standard library into an empty cache")
	}
	const dependency = "github.com/bmatcuk/doublestar/v4"
	version := onHost(t, ".", "go", "list", "-m", "-f", "{{.Version}}", dependency)
	root, modules := onHost(t, ".", "go", "env", "GOROOT"), onHost(t, ".", "go", "env", "GOMODCACHE")
	sums, err := os.ReadFile("../../go.sum")
	must(t, err)
	t.Setenv("GOMODCACHE", modules)
	f := newFixture(t, shell.Options{
		Mounts: []string{root, modules}, Path: []string{filepath.Join(root, "bin")}, Env: []string{"GOMODCACHE"},
	}, "Bash(go test:*)", "Read")
	write(t, f.dir, "go.mod", "module example.com/m\n\ngo 1.24\n\nrequire "+dependency+" "+version+"\n")
	write(t, f.dir, "go.sum", string(sums))
	write(t, f.dir, "m_test.go", `package m
import ("testing"; "`+dependency+`")
func TestMatch(t *testing.T) {
	if ok, _ := doublestar.Match("a/**", "a/b/c"); !ok { t.Fail() }
}`)
	contains(t, f.succeeds("go test -vet=off -v ./... 2>&1"), "--- PASS: TestMatch")
	contains(t, f.succeeds("go test -vet=off -v ./..."), "(cached)")
}
