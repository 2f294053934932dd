package engine

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/internal/guesttest"
)

var testBounds = Bounds{Memory: 64 << 20, Stack: 16 << 20, Request: 1 << 20}

func newEngine(t *testing.T, config Config) *Engine {
	t.Helper()
	config.MaxModule, config.MaxComplexity, config.Compiles = 32<<20, 750_000, 1
	config.Init, config.InitFuel, config.InitTimeout = testBounds, 1e9, time.Minute
	e, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(e.Close)
	return e
}

func load(t *testing.T, e *Engine, binary []byte) *Module {
	t.Helper()
	m, err := e.Load(t.Context(), binary)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// tape is a host that keeps each request, and gives the same reply to all.
type tape struct {
	initHost
	reply    string
	requests []string
}

func (h *tape) Serve(_ *Instance, request []byte) ([]byte, error) {
	h.requests = append(h.requests, string(request))
	return []byte(h.reply), nil
}

var testStart = time.Date(2030, time.May, 6, 7, 8, 9, 0, time.UTC)

func play(m *Module, fuel int64, seed byte, reply string) (*tape, Exit) {
	host := &tape{initHost: initHost{limit: fuel}, reply: reply}
	return host, m.Run(context.Background(), Job{Host: host, Bounds: testBounds, Seed: [32]byte{seed}, Start: testStart})
}

func TestEveryWayOfRunningGivesTheSameRun(t *testing.T) {
	cache := t.TempDir()
	const script = `{"ok":{"brief":{"input":["count runs","clock","random","deep json","sleep an hour","clock"]}}}`
	for name, binary := range map[string][]byte{"Go": guesttest.Puppet(t), "text": guesttest.Module(t, "modules/initialised")} {
		var want string
		for _, config := range []Config{{}, {copyMemory: true}, {noSnapshots: true}, {noSnapshots: true, copyMemory: true}, {slice: 977}} {
			config.CacheDir = cache
			m := load(t, newEngine(t, config), binary)
			// Later runs get the memory that earlier ones used.
			for run := range 3 {
				host, exit := play(m, 1e12, 1, script)
				got := fmt.Sprintf("%q, fuel %d, memory %d, %v", host.requests, exit.Fuel, exit.PeakMemory, exit.Err)
				if want == "" {
					want = got
				}
				if got != want || exit.Err != nil {
					t.Errorf("%s guest, run %d under %+v:\n got %s\nwant %s", name, run, config, got, want)
				}
			}
		}
	}
}

func TestARunStartsFromWhatInitialisationLeft(t *testing.T) {
	m := load(t, newEngine(t, Config{}), guesttest.Module(t, "modules/initialised"))
	first, _ := play(m, 1e9, 1, "")
	second, _ := play(m, 1e9, 2, "")
	word := func(h *tape, index int) int64 {
		return int64(binary.LittleEndian.Uint64([]byte(h.requests[0])[index*8:]))
	}
	if text, global, stored := second.requests[0][:8], word(second, 1), word(second, 2); text != "abcdefgh" || global != 8 || stored != 42 {
		t.Errorf("data %q, global %d and grown memory %d, want abcdefgh, 8 and 42", text, global, stored)
	}
	if word(first, 3) != word(second, 3) || word(first, 5) == word(second, 5) {
		t.Error("random bytes must be fixed during initialisation, and follow the seed in a run")
	}
	for index, want := range map[int]time.Time{4: initTime, 6: testStart} {
		if since := time.Unix(0, word(first, index)).Sub(want); since <= 0 || since > time.Millisecond {
			t.Errorf("the wall clock read %v past %v", since, want)
		}
	}
	if monotonic := time.Duration(word(first, 7)); monotonic <= time.Second {
		t.Errorf("the monotonic clock read %v, and must go on from initialisation", monotonic)
	}
}

func TestStateThatNoSnapshotHoldsIsMadeAfresh(t *testing.T) {
	m := load(t, newEngine(t, Config{}), guesttest.Module(t, "modules/table-state"))
	for range 2 {
		if host, exit := play(m, 1e9, 0, ""); exit.Err != nil || host.requests[0] != "y" {
			t.Errorf("the run sent %q and ended with %v, want the entry that _initialize set", host.requests, exit.Err)
		}
	}
}

func TestFuelRunsOutAtExactlyTheLimit(t *testing.T) {
	for _, slice := range []int64{1, 100, defaultSlice} {
		m := load(t, newEngine(t, Config{slice: slice}), guesttest.Module(t, "modules/initialised"))
		_, whole := play(m, 1e9, 0, "")
		if _, exit := play(m, whole.Fuel, 0, ""); exit.Err != nil || exit.Unspent != 0 {
			t.Errorf("slice %d: with just enough fuel the run ended with %v and %d to spare", slice, exit.Err, exit.Unspent)
		}
		if _, exit := play(m, whole.Fuel-1, 0, ""); !errors.Is(exit.Err, abi.FuelExhausted) || exit.Fuel != whole.Fuel-1 {
			t.Errorf("slice %d: one unit short, the run ended with %v after %d of %d", slice, exit.Err, exit.Fuel, whole.Fuel)
		}
	}
}

func TestLoadsOfOneModuleShareACompile(t *testing.T) {
	e, binary := newEngine(t, Config{}), guesttest.Module(t, "modules/finish")
	var modules [8]*Module
	var loads sync.WaitGroup
	for i := range modules {
		loads.Go(func() { modules[i], _ = e.Load(t.Context(), binary) })
	}
	loads.Wait()
	for _, m := range modules {
		if _, loaded := e.Acquire(modules[0].Digest); m == nil || m != modules[0] || !loaded {
			t.Fatal("each load must give the same module, which stays until the last release")
		}
		e.Release(m.Digest)
		e.Release(m.Digest)
	}
	if _, loaded := e.Acquire(modules[0].Digest); loaded {
		t.Error("the module outlived its last release")
	}
}

func TestALoadWaitsForACompileSlotAndCanBeCancelled(t *testing.T) {
	e, binary := newEngine(t, Config{}), guesttest.Module(t, "modules/finish")
	e.compiles <- struct{}{}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	if _, err := e.Load(ctx, binary); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("with no slot free, the load ended with %v", err)
	}
	<-e.compiles
	load(t, e, binary)
}

func TestADamagedCacheIsReplaced(t *testing.T) {
	dir, binary := filepath.Join(t.TempDir(), "cache"), guesttest.Module(t, "modules/finish")
	load(t, newEngine(t, Config{CacheDir: dir}), binary)
	files, _ := filepath.Glob(filepath.Join(dir, "*", "*", "*"))
	if len(files) != 1 {
		t.Skipf("wazero has no compiler here, or changed its cache: found %q", files)
	}
	code, _ := os.ReadFile(files[0])
	code[len(code)/2] ^= 0xff
	if err := os.WriteFile(files[0], code, 0o600); err != nil {
		t.Fatal(err)
	}
	if host, exit := play(load(t, newEngine(t, Config{CacheDir: dir}), binary), 1e9, 0, ""); exit.Err != nil || len(host.requests) != 1 {
		t.Errorf("the run made %d requests and ended with %v", len(host.requests), exit.Err)
	}
	if after, _ := os.ReadFile(files[0]); bytes.Equal(after, code) {
		t.Error("the damaged code is still there")
	}
}

func TestTheCacheKeepsOnlyRecentModules(t *testing.T) {
	dir := t.TempDir()
	e := newEngine(t, Config{CacheDir: dir})
	for i := range maxCached + 3 {
		binary, _ := abi.Manifest{Name: fmt.Sprint("agent", i)}.AppendTo(guesttest.Module(t, "modules/finish"))
		e.Release(load(t, e, binary).Digest)
	}
	if entries, _ := os.ReadDir(dir); len(entries) != maxCached {
		t.Errorf("the cache holds %d modules, want %d", len(entries), maxCached)
	}
}

func TestACacheThatOthersCanWriteIsRefused(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no permission bits")
	}
	dir := t.TempDir()
	if err := os.Chmod(dir, 0o777); err != nil {
		t.Fatal(err)
	}
	if _, err := New(Config{CacheDir: dir}); !errors.Is(err, ErrCache) || !strings.Contains(err.Error(), "others can write") {
		t.Errorf("got %v", err)
	}
}

func TestUnloadingLeavesNoSnapshotBehind(t *testing.T) {
	snapshots := func() int {
		maps, err := os.ReadFile("/proc/self/maps")
		if err != nil {
			t.Skip("this test needs Linux's /proc")
		}
		return bytes.Count(maps, []byte("airlock-snapshot"))
	}
	before, e := snapshots(), newEngine(t, Config{})
	m := load(t, e, guesttest.Module(t, "modules/initialised"))
	play(m, 1e9, 0, "")
	play(m, 10, 0, "")
	during := snapshots()
	if e.Release(m.Digest); during == before || snapshots() != before {
		t.Errorf("mappings of snapshots went from %d to %d to %d", before, during, snapshots())
	}
}
