package tenant

import (
	"context"
	"encoding/json"
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/internal/guesttest"
	"github.com/airlock/airlock/runtime/internal/wasm"
	"github.com/airlock/airlock/runtime/internal/wasmtest"
)

func TestAnOverrunIsRefusedOrFailsItsRun(t *testing.T) {
	p := newSite(t).start(Options{Tenants: []Tenant{{}}}, runtime.Options{Limits: abi.Limits{Memory: 64 << 20, Fuel: 5e7}, InitFuel: 5e7})
	refused := 0
	for _, overrun := range guesttest.Overruns(t) {
		_, _, err := p.Upload(t.Context(), "", "a", overrun.Module)
		if err != nil {
			refused++
			explains := func(reason string) bool {
				return reason == string(InvalidModule) || strings.HasPrefix(err.Error(), reason)
			}
			if !errors.Is(err, InvalidModule) || !slices.ContainsFunc(overrun.Reasons, explains) {
				t.Errorf("%s was refused with %v, want one of %q", overrun.Name, err, overrun.Reasons)
			}
		} else if failure := p.run("", "a").Failure; failure == nil || !slices.Contains(overrun.Reasons, string(failure.Reason)) {
			t.Errorf("%s ended with %v, want one of %q", overrun.Name, failure, overrun.Reasons)
		}
	}
	if p.upload("", "a", sender(finish("ok"))); refused == 0 || !p.run("", "a").OK {
		t.Errorf("%d were refused, or the good agent failed", refused)
	}
}

// costly passes every check, and takes seconds to compile.
func costly(t *testing.T) []byte {
	m := wasmtest.Costly["locals-by-joins"](430)
	m.Exports = append(m.Exports, wasm.Export{Name: abi.RunExport, Index: uint32(len(m.Funcs))})
	module := m.Func(0, 0, "").Encode()
	_, err := wasm.Load(t.Context(), module, wasmtest.MaxComplexity)
	must(t, err)
	return module
}

func TestACostlyCompileIsStopped(t *testing.T) {
	s, module := newSite(t), costly(t)
	for text, compiler := range map[string]Compiler{"longer than 200ms": {Timeout: 200 * time.Millisecond}, "more than 96MiB": {Memory: 96 << 20}} {
		p := s.start(Options{Tenants: []Tenant{{}}, Compiler: compiler}, runtime.Options{})
		_, _, err := p.Upload(t.Context(), "", "a", module)
		wantRefusal(t, err, InvalidModule, text)
		if agents, err := p.Agents(t.Context(), ""); err != nil || len(agents) != 0 {
			t.Errorf("the agents are %+v (error %v)", agents, err)
		}
	}
	// A guest's own limit is no part of the compiler's.
	p := s.start(Options{Tenants: []Tenant{{}}, Compiler: Compiler{Memory: 96 << 20}}, runtime.Options{Limits: abi.Limits{Memory: 2 << 30}})
	p.upload("", "a", sender())
}

func TestTheCompilerEndsWithItsParentsPipe(t *testing.T) {
	module, args := costly(t), self(t, "compile")
	command := exec.CommandContext(t.Context(), args[0], args[1:]...)
	input, err := command.StdinPipe()
	must(t, err)
	go func() {
		_ = json.NewEncoder(input).Encode(job{Bytes: len(module), MaxModule: 32 << 20, Memory: 4 << 30})
		_, _ = input.Write(module)
		_ = input.Close()
	}()
	output, err := command.CombinedOutput()
	if exit, _ := errors.AsType[*exec.ExitError](err); exit == nil || exit.ExitCode() != exitFault || len(output) > 0 {
		t.Errorf("it wrote %.200q (error %v)", output, err)
	}
}

func TestTheCompilerFillsTheCacheAndGetsNoSecret(t *testing.T) {
	t.Setenv("TEST_SECRET", "sk-not-for-the-compiler")
	s := newSite(t)
	agent := s.serve(Tenant{}).upload("", "a", sender())
	if cached, _ := filepath.Glob(filepath.Join(s.dir, "cache", strings.Replace(agent.Module, ":", "-", 1), "*", "*")); len(cached) == 0 {
		t.Error("the cache lacks the module's code")
	}
	p := s.start(Options{Tenants: []Tenant{{}}, Compiler: Compiler{Command: self(t, "tell", "the", "environment")}}, runtime.Options{})
	_, _, err := p.Upload(t.Context(), "", "a", sender())
	wantRefusal(t, err, InvalidModule, "the secret is <>")
}

func TestWithoutAWorkingCompilerNoModuleIsTaken(t *testing.T) {
	s := newSite(t)
	for text, command := range map[string][]string{
		"no compiler": {}, "run the compiler": {filepath.Join(s.dir, "missing")}, "does not call tenant.Compile": self(t, "-test.run=^$"),
	} {
		p := s.start(Options{Tenants: []Tenant{{}}, Compiler: Compiler{Command: command}}, runtime.Options{})
		if _, _, err := p.Upload(t.Context(), "", "a", sender()); err == nil || !strings.Contains(err.Error(), text) {
			t.Errorf("the error is %v, want %q", err, text)
		}
	}
}

func TestAnUploadWaitsForAPlaceToCompile(t *testing.T) {
	p := newSite(t).start(Options{Tenants: []Tenant{{}}, Compiler: Compiler{AtOnce: 1}}, runtime.Options{})
	p.checker.places <- struct{}{}
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if _, _, err := p.Upload(ctx, "", "a", sender()); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("the error is %v", err)
	}
	<-p.checker.places
	p.upload("", "a", sender())
}
