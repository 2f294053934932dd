package catalog

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/cmd/airlock/internal/settings"
	"github.com/airlock/airlock/guests/markdown"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/signature"
)

// An Entry is an agent that has been found.
type Entry struct {
	Name   string
	Origin Origin
	Path   string
	// Policy is what the settings say of it.
	Policy settings.Agent
	// Hides lists the files of the same name that come later in the order.
	Hides []string
	// Source reads the agent's file, and remembers what it found. It runs nothing.
	Source func() (*Source, error)
	// Pull is how Source gets an agent from a registry. It is nil for any other.
	Pull Puller

	listed bool
}

// A Source is what an agent's file says.
type Source struct {
	Manifest abi.Manifest
	// Tools is the file's own list, or nil if it asks for whatever it is granted.
	Tools []string
	// Markdown is nil for an agent of other code, and Module is nil for one that
	// runs on the built-in module. A Markdown agent that was built has both.
	Markdown *markdown.Definition
	Module   func() ([]byte, error)
	// Signer is zero unless the module is signed.
	Signer signature.Key
	// Pinned and ID are set for a pulled agent: its reference by digest, and its [abi.Agent.ID].
	Pinned, ID string
}

func newEntry(name string, origin Origin, path string, read func() (*Source, error)) *Entry {
	return &Entry{Name: name, Origin: origin, Path: path, Source: remembered(read, origin == FromSettings)}
}

// retryAfter is how long a failure to read a listed agent stands. A service has to outlast a registry's bad minute.
const retryAfter = 30 * time.Second

// remembered calls read once, or, with retry, until it succeeds.
func remembered[T any](read func() (T, error), retry bool) func() (T, error) {
	var mu sync.Mutex
	var value T
	var err error
	var tried time.Time
	return func() (T, error) {
		mu.Lock()
		defer mu.Unlock()
		if tried.IsZero() || err != nil && retry && time.Since(tried) >= retryAfter {
			value, err = read()
			tried = time.Now()
		}
		return value, err
	}
}

func markdownSource(definition markdown.Definition) *Source {
	return &Source{Manifest: definition.Manifest, Tools: definition.Tools, Markdown: &definition}
}

func (c *Catalog) workspaceEntry(name, workspace, file string) *Entry {
	stat := func(string) (fs.FileInfo, error) {
		root, err := os.OpenRoot(workspace)
		if err != nil {
			return nil, err
		}
		defer func() { _ = root.Close() }()
		return root.Stat(file)
	}
	open := func(string) (*os.File, error) { return os.OpenInRoot(workspace, file) }
	return c.fileEntry(name, FromWorkspace, filepath.Join(workspace, file), stat, open)
}

// fileEntry refuses anything but a plain file, on which opening could block,
// unless stat is nil: the user may well name a pipe.
func (c *Catalog) fileEntry(name string, origin Origin, path string, stat func(string) (fs.FileInfo, error), open func(string) (*os.File, error)) *Entry {
	read := func(limit int64) ([]byte, error) {
		if stat != nil {
			if info, err := stat(path); err == nil && !info.Mode().IsRegular() {
				return nil, fmt.Errorf("read the agent: %s is not a plain file", path)
			}
		}
		return readAtMost(path, open, limit)
	}
	return newEntry(name, origin, path, func() (*Source, error) {
		if !isMarkdown(path) {
			module := func() ([]byte, error) { return c.withinLimit(read(c.maxModule)) }
			// A pipe can be read only once, and a listed file may be replaced while a service runs. A
			// workspace's modules are read again when they are loaded, so that they are never all in memory.
			if origin != FromWorkspace {
				module = sync.OnceValues(module)
			}
			return moduleSource(name, module)
		}
		data, err := read(markdown.MaxSize)
		if err != nil {
			return nil, err
		}
		definition, err := markdown.Parse(path, data)
		return markdownSource(definition), err
	})
}

// readAtMost reads one byte more, by which its caller knows a file that is too large.
func readAtMost(path string, open func(string) (*os.File, error), limit int64) ([]byte, error) {
	file, err := open(path)
	if err != nil {
		return nil, fmt.Errorf("read the agent: %w", err)
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return nil, fmt.Errorf("read the agent: %w", err)
	}
	return data, nil
}

func (c *Catalog) withinLimit(module []byte, err error) ([]byte, error) {
	if size := int64(len(module)); size > c.maxModule {
		return nil, abi.Failf(abi.InvalidModule, "the module is larger than the limit of %s", abi.Size(c.maxModule)).Over("max-module", c.maxModule, 0, size)
	}
	return module, err
}

// SourceOf returns what a run's record says of its agent.
func SourceOf(agent abi.Agent) *Source {
	source, started := &Source{Manifest: agent.Manifest, Tools: agent.Manifest.Tools}, agent.Manifest
	started.Entry, started.Config = agent.Entry, agent.Config
	if definition, isMarkdown := markdown.FromManifest(started); isMarkdown {
		source.Markdown = &definition
	}
	return source
}

// ReadModule reads a file as [Catalog.Find] would, whatever it holds.
func ReadModule(path string, maxModule int64) ([]byte, error) {
	c := Catalog{maxModule: maxModule}
	return c.withinLimit(readAtMost(path, os.Open, maxModule))
}

func moduleSource(name string, read func() ([]byte, error)) (*Source, error) {
	module, err := read()
	if err != nil {
		return nil, err
	}
	manifest, err := runtime.Inspect(module)
	if manifest.Name == runtime.Unnamed && host.ValidName(name) {
		manifest.Name = name
	}
	signer, _ := signature.Check(module) // Inspect has refused a wrong one.
	source := &Source{Manifest: manifest, Tools: manifest.Tools, Module: read, Signer: signer}
	if definition, built := markdown.FromManifest(manifest); built {
		source.Markdown = &definition
	}
	return source, err
}
