package engine

import (
	"bytes"
	"errors"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/internal"
	"github.com/airlock/airlock/runtime/internal/guesttest"
)

// loadCached loads a module as a new process would, and returns its entry unread.
func loadCached(t *testing.T, dir string, binary []byte) (*Module, *cacheEntry) {
	t.Helper()
	e := newEngine(t, Config{CacheDir: dir})
	m := load(t, e, binary)
	return m, e.cache.entry(m.Digest, e.config.MaxComplexity)
}

func (e *cacheEntry) files() []string {
	return append([]string{filepath.Join(e.folder, sealFile), filepath.Join(e.folder, meteredFile)}, e.codeFiles()...)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestTheCacheReturnsAllOfTheRewriteAndIsNotWrittenAgain(t *testing.T) {
	dir, binary := t.TempDir(), guesttest.Module(t, "modules/initialised")
	m, entry := loadCached(t, dir, binary)
	_, want, err := m.engine.checkAndMeter(t.Context(), nil, binary)
	if got := entry.read(); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("the cache holds %+v, want %+v (%v)", got, want, err)
	}
	for _, path := range entry.files() {
		before := must(os.Stat(path))
		loadCached(t, dir, binary)
		if after := must(os.Stat(path)); !os.SameFile(before, after) || !after.ModTime().Equal(before.ModTime()) {
			t.Errorf("a second load wrote %s again", path)
		}
	}
}

func TestASpoiledEntryIsRebuilt(t *testing.T) {
	dir, binary := t.TempDir(), guesttest.Module(t, "modules/initialised")
	m, entry := loadCached(t, dir, binary)
	want, wantExit := play(m, 1e9, 0, "")
	_, other := loadCached(t, dir, guesttest.Module(t, "modules/finish"))
	for i, path := range entry.files() {
		whole := must(os.ReadFile(path))
		spoiled := [][]byte{nil, whole[:33], whole[:len(whole)-1], append(bytes.Clone(whole), 0), must(os.ReadFile(other.files()[i]))}
		// The first bytes hold the key and the checksum, or where wazero's functions begin.
		for _, at := range []int{0, 15, 20, 27, 34, len(whole) / 2, len(whole) - 1} {
			spoiled = append(spoiled, bytes.Clone(whole))
			spoiled[len(spoiled)-1][at] ^= 0x40
		}
		for n, content := range spoiled {
			if err := os.WriteFile(path, content, 0o600); err != nil {
				t.Fatal(err)
			}
			if entry.read() != nil {
				t.Fatalf("fault %d in %s is not seen", n, path)
			}
			m, _ := loadCached(t, dir, binary)
			if got, exit := play(m, 1e9, 0, ""); exit != wantExit || !slices.Equal(got.requests, want.requests) {
				t.Errorf("after fault %d in %s, the run sent %q and ended with %+v", n, path, got.requests, exit)
			}
			if entry.read() == nil {
				t.Fatalf("fault %d in %s is not mended", n, path)
			}
		}
	}
}

func TestAnotherModulesWholeEntryIsNotUsed(t *testing.T) {
	dir, invalid := t.TempDir(), guesttest.Module(t, "overruns/many-joins")
	m, other := loadCached(t, dir, guesttest.Module(t, "modules/finish"))
	entry := m.engine.cache.entry(digestOf(invalid), m.engine.config.MaxComplexity)
	if err := os.Rename(other.folder, entry.folder); err != nil {
		t.Fatal(err)
	}
	if _, err := m.engine.Load(t.Context(), invalid); !errors.Is(err, abi.InvalidModule) {
		t.Errorf("an invalid module loads with %v", err)
	}
}

func TestTheCacheDoesNotExcuseAModuleFromALowerLimit(t *testing.T) {
	dir, binary := t.TempDir(), guesttest.Module(t, "modules/initialised")
	_, entry := loadCached(t, dir, binary)
	for setting, lower := range map[string]func(*Config){
		"max-complexity": func(c *Config) { c.MaxComplexity = 0 },
		"max-module":     func(c *Config) { c.MaxModule = 1 },
		"init-fuel":      func(c *Config) { c.InitFuel = 1 },
	} {
		e := newEngine(t, Config{CacheDir: dir})
		lower(&e.config)
		_, err := e.Load(t.Context(), binary)
		if failure, _ := errors.AsType[*abi.Failure](err); failure == nil || failure.Setting != setting {
			t.Errorf("under a lower %s, the load ended with %v", setting, err)
		}
		if entry.read() == nil {
			t.Errorf("a refusal under %s spoiled the entry", setting)
		}
	}
}

func TestAnotherRewritersEntryIsReplacedWithItsCode(t *testing.T) {
	dir, binary := t.TempDir(), guesttest.Module(t, "modules/finish")
	older := newEngine(t, Config{CacheDir: dir})
	older.cache.rewriter = "older"
	old := older.cache.entry(load(t, older, binary).Digest, older.config.MaxComplexity)
	oldCode := filepath.Join(old.folder, "wazero-older", "code")
	if err := errors.Join(os.Mkdir(filepath.Dir(oldCode), 0o700), os.WriteFile(oldCode, nil, 0o600)); err != nil || old.read() == nil {
		t.Fatalf("the older entry is not sound: %v", err)
	}
	if _, entry := loadCached(t, dir, binary); old.read() != nil || entry.read() == nil || slices.Contains(entry.files(), oldCode) {
		t.Errorf("the older entry was kept: %q", entry.files())
	}
}

func TestTheRewritersVersionFollowsAllOfItsSource(t *testing.T) {
	source := fstest.MapFS{}
	for _, name := range must(fs.Glob(internal.Rewriter, "*/*")) {
		source[name] = &fstest.MapFile{Data: must(internal.Rewriter.ReadFile(name))}
	}
	if source["meter/meter.go"] == nil || source["wasm/validate.go"] == nil || versionOf(source) != rewriterVersion() {
		t.Fatal("the version is not that of the source")
	}
	for name, file := range source {
		changed := maps.Clone(source)
		if changed[name] = (&fstest.MapFile{Data: file.Data[1:]}); versionOf(changed) == rewriterVersion() {
			t.Errorf("a change to %s leaves the version as it is", name)
		}
		for _, imported := range must(parser.ParseFile(token.NewFileSet(), name, file.Data, parser.ImportsOnly)).Imports {
			// abi only words the refusals, which are not cached.
			_, own, isOwn := strings.Cut(strings.Trim(imported.Path.Value, `"`), "/airlock/")
			if isOwn && own != "abi" && own != "runtime/internal/wasm" && !strings.HasSuffix(name, "_test.go") {
				t.Errorf("%s imports %s, whose source must be part of the version too", name, own)
			}
		}
	}
}

func TestAnEntryThatAnotherProcessHasJustFinishedIsKept(t *testing.T) {
	_, late := loadCached(t, t.TempDir(), guesttest.Module(t, "modules/finish"))
	if code := late.openCode(); code == nil || code.Close(t.Context()) != nil || late.read() == nil {
		t.Error("the entry was cleared")
	}
}

func TestAnEntryThatCannotBeWrittenFailsNoLoad(t *testing.T) {
	binary := guesttest.Module(t, "modules/finish")
	for _, name := range []string{meteredFile, sealFile} {
		dir := t.TempDir()
		entry := must(openCache(dir)).entry(digestOf(binary), 0)
		if err := os.MkdirAll(filepath.Join(entry.folder, name), 0o700); err != nil {
			t.Fatal(err)
		}
		if _, entry := loadCached(t, dir, binary); entry.read() != nil {
			t.Errorf("the entry is sound without its file %q", name)
		}
	}
}

func TestEnginesFillOneCacheAtOnce(t *testing.T) {
	dir, binary := t.TempDir(), guesttest.Module(t, "modules/finish")
	var loads sync.WaitGroup
	for range 8 {
		e := newEngine(t, Config{CacheDir: dir})
		loads.Go(func() {
			if m, err := e.Load(t.Context(), binary); err != nil {
				t.Error(err)
			} else if host, exit := play(m, 1e9, 0, ""); exit.Err != nil || len(host.requests) != 1 {
				t.Errorf("the run made %d requests and ended with %v", len(host.requests), exit.Err)
			}
		})
	}
	loads.Wait()
	if _, entry := loadCached(t, dir, binary); entry.read() == nil {
		t.Error("the entry is not sound after one more load")
	}
}
