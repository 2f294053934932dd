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

func TestACommandThatALimitStopsChangesNothing(t *testing.T) {
	f := newFixture(t, shell.Options{Disk: 1 << 20, FileSize: 4 << 20}, "Bash", "Read", "Write")
	write(t, f.dir, "a", "whole")
	contains(t, f.run("head -c 2M /dev/zero > b; : > a").Text, "changes to files were discarded")
	contains(t, f.run(": > a; head -c 5M /dev/zero > /tmp/b").Text, "changes to files were discarded")
	if f.content("a") != "whole" || f.content("b") != "missing" {
		t.Error("a half-made change was kept")
	}
	contains(t, f.succeeds("cat a"), "whole")
}

func TestALinkToASystemProgramRuns(t *testing.T) {
	f := newFixture(t, shell.Options{}, "Bash", "Read", "Write")
	write(t, f.dir, ".venv/bin/activate", "")
	must(t, os.Symlink("/bin/sh", filepath.Join(f.dir, ".venv/bin/real")))
	must(t, os.Symlink("real", filepath.Join(f.dir, ".venv/bin/sh")))
	if text := f.succeeds(".venv/bin/sh -c 'echo ran'"); text != "ran\n[exit code 0]" {
		t.Errorf("got %q", text)
	}
}

func TestAFailureNamesWhatWasProtected(t *testing.T) {
	f := newFixture(t, shell.Options{}, "Bash", "Read(testdata)")
	for _, name := range []string{"testdata/a.key", "testdata/ca.pem", "private/b.pem"} {
		write(t, f.dir, name, "x")
	}
	text := f.run("cat testdata/ca.pem").Text
	contains(t, text, "protected: testdata/ca.pem (needs Read(testdata/ca.pem)); testdata/a.key")
	lacks(t, text+f.succeeds("true"), "private", "0]\n[hidden")
}

func TestTheCacheIsNotPartOfTheWorkspace(t *testing.T) {
	f := newFixture(t, shell.Options{}, "Bash", "Read")
	t.Setenv("TMPDIR", filepath.Dir(write(t, f.dir, "tmp/a", "")))
	f.succeeds("echo cached-text > $XDG_CACHE_HOME/note")
	lacks(t, f.run("grep -r cached- .").Text, "cached-text")
}

func TestSingleFilesAreHiddenInAMount(t *testing.T) {
	mount := t.TempDir()
	log, patch := write(t, mount, "run.log", "hidden-log"), filepath.Join(mount, "out/fix.patch")
	write(t, mount, "out/other", "plain-text")
	must(t, os.Symlink("run.log", filepath.Join(mount, "link")))
	f := newFixture(t, shell.Options{Mounts: []string{mount}, Exclude: []string{log, patch}}, "Bash")
	f.fails("touch "+patch, "Read-only")
	// This fails if a folder was made in its place.
	write(t, mount, "out/fix.patch", "hidden-patch")
	text := f.run("grep -R - " + mount).Text
	contains(t, text, "plain-text")
	lacks(t, text, "hidden-")
}
