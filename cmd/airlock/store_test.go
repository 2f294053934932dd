package main

import (
	"cmp"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/postgrestest"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
)

// TestStoreScripts gives each script a home of its own, as they list and delete all that is in it.
func TestStoreScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/store", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, "AIRLOCK_HOME="+filepath.Join(env.WorkDir, "home"), "TZ=UTC")
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"exits": exits, "result": checkResult, "module": writeModule, "bytes": writeBytes,
			"record": func(ts *testscript.TestScript, _ bool, args []string) { plantRun(t, ts, args) },
		},
	})
}

// record [-age AGE] [-tenant NAME] [-task NAME] [-status STATUS] ID GOAL puts a run of one model call in the store.
func plantRun(t *testing.T, ts *testscript.TestScript, args []string) {
	flags := flag.NewFlagSet("record", flag.ContinueOnError)
	age, tenant, task, status := flags.Duration("age", 0, ""), flags.String("tenant", "", ""), flags.String("task", "", ""), flags.String("status", "done", "")
	ts.Check(flags.Parse(args))
	s, err := environment{home: home(ts.Getenv("AIRLOCK_HOME"))}.openStore()
	ts.Check(err)
	ts.Defer(func() { _ = s.Close() })
	ctx, when, goal := t.Context(), time.Now().Add(-*age), strings.NewReplacer(`\e`, "\x1b", `\n`, "\n").Replace(flags.Arg(1))
	w, err := s.Begin(ctx, journal.Start{Run: flags.Arg(0), Path: "0", Tenant: *tenant, Task: *task, Agent: "reader", Goal: goal, Time: when}, nil)
	ts.Check(cmp.Or(err, s.Intend(ctx, w, 0, journal.Intent{}), s.Conclude(ctx, w, 0, journal.Outcome{Charge: abi.Usage{TotalTokens: 1200}})))
	switch ended := abi.Status(*status); ended {
	case store.Running:
	case store.Interrupted:
		ts.Check(s.Close())
	default:
		ts.Check(cmp.Or(s.End(ctx, w, journal.Ending{Result: abi.Result{Status: ended}, Time: when}), s.Close()))
	}
}

func TestFindRun(t *testing.T) {
	s, err := environment{home: home(t.TempDir())}.openStore()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = s.Close() }()
	find := func(given, want string) {
		t.Helper()
		if id, err := findRun(t.Context(), s, given); err == nil && id != want || err != nil && (!strings.Contains(want, " ") || !strings.Contains(err.Error(), want)) {
			t.Errorf("%q: got %q and %v, want %q", given, id, err, want)
		}
	}
	find("last", "no run has been recorded")
	for _, id := range []string{"ab", "abc1", "abd2", "a0"} {
		if _, err := s.Begin(t.Context(), journal.Start{Run: id, Path: "0"}, nil); err != nil {
			t.Fatal(err)
		}
	}
	for given, want := range map[string]string{
		"last": "a0", "ab": "ab", "abd": "abd2", "a": "several runs, such as a0, abd2, abc1, ab", "%": "there is no run", "": "name a run",
	} {
		find(given, want)
	}
}

func TestQuotasComeFromTheUsersSettingsAlone(t *testing.T) {
	dir, workspace := t.TempDir(), t.TempDir()
	t.Setenv("AIRLOCK_HOME", dir)
	trust := newTrustCommand()
	trust.SetArgs([]string{"--dir", workspace})
	trust.SetErr(t.Output())
	err := cmp.Or(os.Mkdir(filepath.Join(workspace, ".airlock"), 0o700),
		os.WriteFile(filepath.Join(workspace, ".airlock", "settings.toml"), []byte("model = 'm'\n[store]\njournal_quota = '1TiB'\nartifact_quota = 1"), 0o600), trust.Execute())
	if err != nil {
		t.Fatal(err)
	}
	for quota, want := range map[string]string{
		"'0.1 KiB'": "the quota of 102B is spent", "100": "the quota of 100B is spent", "0": "above 0", "-1": "not a size", "'lots'": "not a size",
	} {
		if err := os.WriteFile(filepath.Join(dir, "settings.toml"), fmt.Appendf(nil, "[store]\njournal_quota = %s", quota), 0o600); err != nil {
			t.Fatal(err)
		}
		e, err := readEnvironment(workspace, 1<<20, t.Output())
		if err == nil {
			if e.settings.Model != "m" || e.settings.Store.ArtifactQuota.Size != 0 {
				t.Errorf("the workspace gave %+v", e.settings)
			}
			var s store.Store
			if s, err = e.openStore(); err == nil {
				_, err = s.Begin(t.Context(), journal.Start{Run: "run", Path: "0"}, nil)
				_ = s.Close()
			}
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", quota, err, want)
		}
	}
}

func TestCommandsWorkOnTheChosenStore(t *testing.T) {
	for name, urlOf := range map[string]func(testing.TB) string{
		"sqlite": func(t testing.TB) string { return filepath.Join(t.TempDir(), "chosen.db") }, "postgres": postgrestest.URL,
	} {
		t.Run(name, func(t *testing.T) {
			url := urlOf(t)
			testscript.Run(t, testscript.Params{
				Dir: "testdata/chosen", RequireExplicitExec: true,
				Setup: func(env *testscript.Env) error {
					env.Vars = append(env.Vars, "AIRLOCK_HOME="+filepath.Join(env.WorkDir, "home"), "STORE="+url)
					return nil
				},
				Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "result": checkResult, "module": writeModule},
			})
		})
	}
}
