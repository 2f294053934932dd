package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

// A setFixture serves a fixture's folder as "main", and the one beside it as "other".
type setFixture struct {
	*fixture
	set *Set
	// began has the runs that the store would know, and ended those that are over.
	began, ended *sync.Map
}

func newSetFixture(t *testing.T, contents files, options SetOptions) setFixture {
	return setFixture{fixture: newFixture(t, contents), began: &sync.Map{}, ended: &sync.Map{}}.anotherProcess(options)
}

func (f setFixture) anotherProcess(options SetOptions) setFixture {
	options.Run = func(_ context.Context, id string) (time.Time, bool, error) {
		began, known := f.began.Load(id)
		if !known {
			return time.Time{}, false, errors.New("cannot open " + f.dir)
		}
		_, ended := f.ended.Load(id)
		return began.(time.Time), !ended, nil
	}
	set, err := OpenSet(map[string]string{"main": f.dir, "other": f.outside}, options)
	f.must(err)
	f.Cleanup(func() { f.must(set.Close()) })
	f.set = set
	return f
}

// begin returns once the file system's clock, which lags, has passed the run's start.
func (f setFixture) begin(run string) host.Call {
	now, probe := time.Now(), filepath.Join(f.TempDir(), "clock")
	f.began.Store(run, now)
	for passed := false; !passed; time.Sleep(time.Millisecond) {
		f.must(os.WriteFile(probe, []byte("x"), 0o600))
		info, err := os.Stat(probe)
		f.must(err)
		passed = info.ModTime().After(now)
	}
	return host.Call{Run: run, Workspace: "main", Grants: f.grants}
}

func (f setFixture) use(call host.Call, name string, args object) (host.Output, error) {
	call.Args, call.Scope = encode(args), call.Grants.Scope(name)
	for _, tool := range f.set.Tools() {
		if tool.Spec().Name == name {
			return tool.Call(f.Context(), call)
		}
	}
	panic(name)
}

func (f setFixture) does(call host.Call, name string, args object) host.Output {
	f.Helper()
	output, err := f.use(call, name, args)
	f.must(err)
	return output
}

func (f setFixture) wantEvidence(call host.Call, file, want string) {
	f.Helper()
	var got strings.Builder
	for _, source := range f.does(call, "Read", object{"file_path": file}).Sources {
		got.WriteString(source.Text)
	}
	if strings.TrimSpace(got.String()) != want {
		f.Errorf("the run %s can quote %q of %s, want %q", call.Run, &got, file, want)
	}
}

func (f setFixture) inView(call host.Call, look func(View)) {
	f.Helper()
	if _, err := f.set.Stage(f.Context(), call, func(v View) error { look(v); return nil }); err != nil {
		f.Error(err)
	}
}

func TestASetServesTheWorkspaceThatARunNames(t *testing.T) {
	f := newSetFixture(t, files{"a.txt": "needle inside\n"}, SetOptions{})
	call := f.begin("run")
	for name, want := range map[string]string{"main": "a.txt", "other": "private.txt"} {
		if call.Workspace = name; strings.TrimSpace(f.does(call, "Glob", object{"pattern": "*"}).Text) != want {
			t.Errorf("%s does not hold just %s", name, want)
		}
	}
	for _, refused := range []struct{ run, workspace, mention string }{
		{"run", "", "has no workspace"}, {"run", "../outside", "is not served here"}, {"unknown", "main", "when this run began"},
	} {
		call.Run, call.Workspace = refused.run, refused.workspace
		_, staging := f.set.Stage(t.Context(), call, nil)
		_, version := f.set.Tools()[0].(host.Versioner).Version(t.Context(), call, "a.txt")
		faults := []error{staging, version}
		for _, tool := range f.set.Tools() {
			_, err := tool.Call(t.Context(), call)
			faults = append(faults, err)
		}
		for _, err := range faults {
			if worded, _ := errors.AsType[*abi.Error](err); worded == nil || !strings.Contains(worded.Message, refused.mention) || strings.Contains(worded.Message, f.dir) {
				t.Errorf("%+v: %v", refused, err)
			}
		}
	}
}

func TestARunsOwnWordsAreNoEvidenceInAnyProcess(t *testing.T) {
	here := newSetFixture(t, files{"edited": "old\nline\n", "untouched": "old\n"}, SetOptions{})
	there := here.anotherProcess(SetOptions{})
	writer := here.begin("writer")
	there.wantEvidence(writer, "edited", "old\nline")
	here.does(writer, "Edit", object{"file_path": "edited", "old_string": "line", "new_string": "planted"})
	here.does(writer, "Write", object{"file_path": "new", "content": "planted\n"})
	here.wantEvidence(writer, "edited", "old")
	there.wantEvidence(writer, "edited", "")
	// An edit there must not make the other process's lines original again.
	there.does(writer, "Edit", object{"file_path": "edited", "old_string": "old", "new_string": "more"})
	for _, f := range []setFixture{here, there} {
		f.wantEvidence(writer, "edited", "")
		f.wantEvidence(writer, "new", "")
		f.wantEvidence(writer, "untouched", "old")
	}
	here.wantEvidence(here.begin("later"), "new", "planted")
}

func TestAWriteAtTheVeryStartIsNoEvidenceElsewhere(t *testing.T) {
	here := newSetFixture(t, nil, SetOptions{})
	there := here.anotherProcess(SetOptions{})
	for i := range 10 {
		call := host.Call{Run: fmt.Sprint(i), Workspace: "main", Grants: here.grants}
		here.began.Store(call.Run, time.Now())
		here.does(call, "Write", object{"file_path": call.Run, "content": "planted\n"})
		there.wantEvidence(call, call.Run, "")
	}
}

func TestEachRunHasItsOwnBoundAndIsForgottenWhenItEnds(t *testing.T) {
	f := newSetFixture(t, nil, SetOptions{Options: Options{MaxWritten: entryBytes + 100}})
	write := object{"file_path": "note", "content": "x"}
	var spare string
	for _, run := range []string{"going", "ended"} {
		call := f.begin(run)
		f.does(call, "Write", write)
		f.inView(call, func(v View) { spare = v.Spare })
		write["content"] = "y"
	}
	f.ended.Store("ended", true)
	f.set.sweep(t.Context(), time.Now())
	if _, err := os.Stat(spare); len(f.set.visits) != 1 || len(f.set.views.kept) != 1 || err == nil {
		t.Errorf("%d runs and %d views are kept, want those of the one that is going", len(f.set.visits), len(f.set.views.kept))
	}
	if _, err := f.use(host.Call{Run: "going", Workspace: "main", Grants: f.grants}, "Write", write); !errors.Is(err, abi.TooLarge) {
		t.Errorf("a second write gave %v", err)
	}
}

func TestNoViewPassesFromOneRunToAnother(t *testing.T) {
	const most = 2
	temp := t.TempDir()
	f := newSetFixture(t, files{"a.txt": "text\n"}, SetOptions{MaxViews: most})
	t.Setenv("TMPDIR", temp)
	f.grant("Read")
	var runs sync.WaitGroup
	for i := range 6 {
		call := f.begin(fmt.Sprint(i))
		for range 3 {
			runs.Go(func() {
				f.inView(call, func(v View) {
					for _, dir := range []string{v.Dir, v.Spare} {
						mark := filepath.Join(dir, "left-by")
						if left, err := os.ReadFile(mark); err == nil && string(left) != call.Run {
							t.Errorf("the run %s sees what %s left", call.Run, left)
						}
						if err := os.WriteFile(mark, []byte(call.Run), 0o600); err != nil {
							t.Error(err)
						}
					}
				})
			})
		}
	}
	runs.Wait()
	if kept, _ := filepath.Glob(filepath.Join(temp, "airlock-stage-*")); len(kept) != most {
		t.Errorf("%d views are kept, want %d", len(kept), most)
	}
	f.must(f.set.Close())
	if left, _ := filepath.Glob(filepath.Join(temp, "airlock-stage-*")); len(left) > 0 {
		t.Errorf("Close left %q", left)
	}
}

func TestOneRunsCommandHoldsUpNoOtherRun(t *testing.T) {
	f := newSetFixture(t, nil, SetOptions{})
	first, second := f.begin("first"), f.begin("second")
	f.inView(first, func(outer View) {
		f.inView(second, func(inner View) {
			if inner.Dir == outer.Dir {
				t.Error("two runs share a view")
			}
		})
	})
}

func TestNoViewIsStagedWhereARunCouldReadIt(t *testing.T) {
	f := newSetFixture(t, nil, SetOptions{})
	t.Setenv("TMPDIR", f.outside)
	if os.TempDir() != f.outside {
		t.Skip("TMPDIR does not move the temporary folder here")
	}
	f = f.anotherProcess(SetOptions{})
	if _, err := f.set.Stage(t.Context(), f.begin("run"), nil); !errors.Is(err, abi.Unsupported) {
		t.Errorf("got %v", err)
	}
}
