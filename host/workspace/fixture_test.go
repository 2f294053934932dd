package workspace

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

type (
	object = map[string]any
	files  = map[string]string
)

// A fixture is a workspace in a temporary folder, beside a file that is not in it.
type fixture struct {
	*testing.T
	dir, outside string
	workspace    *Workspace
	grants       host.Grants
	charged      int64
}

func newFixture(t *testing.T, contents files) *fixture {
	t.Helper()
	top := t.TempDir()
	f := &fixture{T: t, dir: filepath.Join(top, "ws"), outside: filepath.Join(top, "outside")}
	f.must(os.Mkdir(f.dir, 0o755))
	f.write(files{"../outside/private.txt": "needle outside\n"})
	f.write(contents)
	f.reopen(Options{})
	f.grant("*")
	return f
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) native(name string) string { return filepath.Join(f.dir, filepath.FromSlash(name)) }

func (f *fixture) write(contents files) {
	f.Helper()
	for name, text := range contents {
		f.must(os.MkdirAll(filepath.Dir(f.native(name)), 0o755))
		f.must(os.WriteFile(f.native(name), []byte(text), 0o644))
	}
}

func (f *fixture) link(targets files) {
	f.Helper()
	for name, target := range targets {
		if err := os.Symlink(filepath.FromSlash(target), f.native(name)); err != nil {
			f.Skipf("links cannot be made here: %v", err)
		}
	}
}

func (f *fixture) reopen(options Options) {
	f.Helper()
	w, err := Open(f.dir, options)
	f.must(err)
	f.Cleanup(func() { f.must(w.Close()) })
	f.workspace = w
}

// grant sets the operator's grants.
func (f *fixture) grant(texts ...string) {
	f.Helper()
	list, err := host.ParseGrants(texts)
	f.must(err)
	f.grants = host.Grants{list}
}

// narrow adds a parent's grants.
func (f *fixture) narrow(texts ...string) {
	f.Helper()
	list, err := host.ParseGrants(texts)
	f.must(err)
	f.grants = f.grants.Narrow(list)
}

func (f *fixture) callWith(ctx context.Context, meter func(int64) error, name string, args any) (host.Output, error) {
	for _, tool := range f.workspace.Tools() {
		if tool.Spec().Name == name {
			return tool.Call(ctx, host.Call{Args: encode(args), Scope: f.grants.Scope(name), Grants: f.grants, Meter: meter})
		}
	}
	return host.Output{}, errors.New("there is no tool " + name)
}

func (f *fixture) call(tool string, args any) (host.Output, error) {
	return f.callWith(f.Context(), func(units int64) error { f.charged += units; return nil }, tool, args)
}

func (f *fixture) ok(tool string, args any) host.Output {
	f.Helper()
	output, err := f.call(tool, args)
	if err != nil {
		f.Fatalf("%s %.200s: %v", tool, encode(args), err)
	}
	return output
}

func (f *fixture) shows(tool string, args any, want string) {
	f.Helper()
	if got := f.ok(tool, args).Text; got != want {
		f.Errorf("%s %s:\n got %q\nwant %q", tool, encode(args), got, want)
	}
}

func (f *fixture) fails(tool string, args any, code abi.Code, mention string) {
	f.Helper()
	output, err := f.call(tool, args)
	refused, ok := errors.AsType[*abi.Error](err)
	if !ok || refused.Code != code || !strings.Contains(refused.Message, mention) {
		f.Errorf("%s %.200s: got %.200q and %v, want %s with %q", tool, encode(args), output.Text, err, code, mention)
	} else if strings.Contains(refused.Message, filepath.Dir(f.dir)) {
		f.Errorf("%q shows a host path", refused.Message)
	}
}

// pages follows Next to the end.
func (f *fixture) pages(tool string, args any) (pages []host.Output) {
	f.Helper()
	for {
		page := f.ok(tool, args)
		pages = append(pages, page)
		if page.Truncated != (page.Next != nil) {
			f.Fatalf("Truncated is %v, but Next is %s", page.Truncated, page.Next)
		}
		if !page.Truncated {
			return pages
		}
		if !strings.HasSuffix(page.Text, string(page.Next)+"]") || string(page.Next) == string(encode(args)) {
			f.Fatalf("the page %q does not lead on", page.Text)
		}
		args = page.Next
	}
}

func dataOf[T any](f *fixture, output host.Output) (data T) {
	f.Helper()
	f.must(json.Unmarshal(output.Data, &data))
	return data
}

func file(name string) object { return object{"file_path": name} }

func writeOf(name, content string) object { return object{"file_path": name, "content": content} }

func editOf(name, from, to string) object {
	return object{"file_path": name, "old_string": from, "new_string": to}
}

// inBothModes runs a test with changes made in place, and with changes proposed.
func inBothModes(t *testing.T, contents files, test func(f *fixture)) {
	for name, propose := range map[string]bool{"in place": false, "proposed": true} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, contents)
			f.reopen(Options{Propose: propose})
			test(f)
		})
	}
}

// tree returns the regular files below dir, apart from .git. An executable one's name ends in a star.
func (f *fixture) tree(dir string) files {
	f.Helper()
	found := files{}
	f.must(filepath.WalkDir(dir, func(native string, e fs.DirEntry, err error) error {
		if err == nil && e.Name() == ".git" && e.IsDir() && native != dir {
			return fs.SkipDir
		}
		if err != nil || !e.Type().IsRegular() {
			return err
		}
		info, err := e.Info()
		f.must(err)
		name := filepath.ToSlash(native[len(dir)+1:])
		if isExecutable(info.Mode()) {
			name += "*"
		}
		content, err := os.ReadFile(native)
		found[name] = string(content)
		return err
	}))
	return found
}

func (f *fixture) holds(dir string, want files) {
	f.Helper()
	if got := f.tree(dir); !maps.Equal(got, want) {
		f.Errorf("the files are\n     %.300q\nwant %.300q", got, want)
	}
}

// reads checks a file's text as the tools see it.
func (f *fixture) reads(name, want string) {
	f.Helper()
	if got := dataOf[readData](f, f.ok("Read", file(name))).Text; got != want {
		f.Errorf("%s reads %.200q, want %.200q", name, got, want)
	}
}

func (f *fixture) changed(want ...string) {
	f.Helper()
	if got := f.workspace.Changes(); !slices.Equal(got, want) {
		f.Errorf("the changes are %q, want %q", got, want)
	}
}

// git runs git on a repository that the test made, without the user's settings.
func (f *fixture) git(dir, input string, args ...string) string {
	f.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		f.Skip("this test needs git")
	}
	command := exec.Command("git", append([]string{"-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	command.Dir, command.Stdin = dir, strings.NewReader(input)
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull}
	output, err := command.CombinedOutput()
	if err != nil {
		f.Fatalf("git %s: %v\n%s\n%.2000s", args, err, output, input)
	}
	return string(output)
}
