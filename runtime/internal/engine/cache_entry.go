package engine

import (
	"bytes"
	"crypto/sha256"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"
	"time"

	"github.com/tetratelabs/wazero"

	"github.com/airlock/airlock/internal/atomicfile"
	"github.com/airlock/airlock/runtime/internal"
	"github.com/airlock/airlock/runtime/internal/meter"
)

const (
	meteredFile = "metered"
	// sealFile is written last. It holds the key, and a checksum of the other files.
	sealFile = "seal"
)

// A cacheEntry is a module's folder in the cache: its metered form, which shows
// that it passed the check, and wazero's code. They stand or fall together.
// A nil entry keeps nothing.
type cacheEntry struct {
	cache  *cache
	folder string
	// key stands for all that the check and the rewrite depend on.
	key [sha256.Size]byte
	// sound says that read found the entry whole, and made for this key.
	sound bool
}

var rewriterVersion = sync.OnceValue(func() string { return versionOf(internal.Rewriter) })

// versionOf changes with any file of the source, and with wazero, which validates.
func versionOf(source fs.FS) string {
	sum := sha256.New()
	names, _ := fs.Glob(source, "*/*.go")
	for _, name := range names {
		text, _ := fs.ReadFile(source, name)
		_, _ = fmt.Fprintln(sum, name, sha256.Sum256(text))
	}
	if built, known := debug.ReadBuildInfo(); known {
		for _, module := range built.Deps {
			if module.Path == "github.com/tetratelabs/wazero" {
				_, _ = fmt.Fprintln(sum, module.Version, module.Replace)
			}
		}
	}
	return string(sum.Sum(nil))
}

func (c *cache) entry(digest string, maxComplexity int64) *cacheEntry {
	if c == nil {
		return nil
	}
	return &cacheEntry{
		cache: c, folder: filepath.Join(c.dir, strings.Replace(digest, ":", "-", 1)),
		key: sha256.Sum256(fmt.Appendln(nil, c.rewriter, digest, maxComplexity)),
	}
}

// read returns nil unless the entry is sound.
func (e *cacheEntry) read() *meter.Rewritten {
	if e == nil {
		return nil
	}
	stated, _ := os.ReadFile(filepath.Join(e.folder, sealFile))
	if !bytes.HasPrefix(stated, e.key[:]) {
		return nil
	}
	var rewritten meter.Rewritten
	encoded, _ := os.ReadFile(filepath.Join(e.folder, meteredFile))
	seal, err := e.sealOf(encoded)
	if err != nil || !bytes.Equal(seal, stated) || gob.NewDecoder(bytes.NewReader(encoded)).Decode(&rewritten) != nil {
		return nil
	}
	e.sound = true
	return &rewritten
}

// openCode returns nil if the cache cannot be used. It first removes code that no seal covers.
func (e *cacheEntry) openCode() wazero.CompilationCache {
	if e == nil {
		return nil
	}
	// Another process may have finished the entry meanwhile.
	if !e.sound && e.read() == nil {
		for _, path := range e.codeFiles() {
			if os.RemoveAll(path) != nil {
				return nil
			}
		}
	}
	isNew := os.Chtimes(e.folder, time.Time{}, time.Now()) != nil
	opened, err := wazero.NewCompilationCacheWithDir(e.folder)
	if err != nil {
		return nil
	}
	if isNew {
		e.cache.prune()
	}
	return opened
}

// fill writes the metered module while compile writes its code, and then seals
// both. It returns compile's error. A failure of its own costs only time.
func (e *cacheEntry) fill(rewritten *meter.Rewritten, compile func() error) error {
	if e.sound {
		return compile()
	}
	var encoded bytes.Buffer
	written := make(chan bool, 1)
	go func() {
		written <- gob.NewEncoder(&encoded).Encode(rewritten) == nil &&
			atomicfile.Write(filepath.Join(e.folder, meteredFile), encoded.Bytes()) == nil
	}()
	if err := compile(); !<-written || err != nil {
		return err
	}
	if seal, err := e.sealOf(encoded.Bytes()); err == nil {
		_ = atomicfile.Write(filepath.Join(e.folder, sealFile), seal)
	}
	return nil
}

func (e *cacheEntry) forget() { _ = os.RemoveAll(e.folder) }

// sealOf covers wazero's files too. Their own checksum leaves out where each
// function begins, and does not say which module the code is for.
func (e *cacheEntry) sealOf(encoded []byte) ([]byte, error) {
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	_, _ = sum.Write(encoded)
	for _, path := range e.codeFiles() {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		_, err = io.Copy(sum, file)
		if err := errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
	}
	return sum.Sum(e.key[:]), nil
}

// codeFiles lists wazero's files, but for those that another process is still writing.
func (e *cacheEntry) codeFiles() (paths []string) {
	names, _ := fs.Glob(os.DirFS(e.folder), "*/*")
	for _, name := range names {
		if !strings.HasSuffix(name, ".tmp") {
			paths = append(paths, filepath.Join(e.folder, name))
		}
	}
	return paths
}
