// Package build compiles an agent's source into a module. It needs the
// language's toolchain and runs the project's own build scripts, so it suits
// tests and build steps, not servers.
//
// The same source and toolchain give the same bytes, in any folder.
package build

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/textfile"
)

// ManifestFile is the name of the manifest in an agent's folder.
const ManifestFile = "airlock.json"

// A language is known by the files of a project's folder.
type language struct {
	marks   []string
	tools   toolchain
	compile func(ctx context.Context, dir string) ([]byte, error)
}

var languages = []language{
	{[]string{"go.mod", "*.go"}, goToolchain, func(ctx context.Context, dir string) ([]byte, error) { return compileGo(ctx, dir, ".") }},
	{[]string{"Cargo.toml"}, rustToolchain, compileRust},
	{[]string{"asconfig.json"}, nodeToolchain, compileAssemblyScript},
	{[]string{"*.c"}, clangToolchain, compileC},
}

// Folder builds the agent in dir into one module, with its manifest inside. A
// Markdown agent's file may stand for dir. The module has not been loaded: the
// runtime's Load says whether it is sound.
func Folder(ctx context.Context, dir string) ([]byte, error) {
	project, err := Open(dir)
	if err != nil {
		return nil, err
	}
	return project.Build(ctx)
}

// A Project is an agent's source.
type Project struct {
	Manifest abi.Manifest
	// Warnings say what in a Markdown agent's file takes no effect.
	Warnings []string

	compile func(context.Context) ([]byte, error)
}

// Open finds the language and the manifest of what [Folder] would build. It runs nothing.
func Open(path string) (*Project, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%s does not exist: 'airlock new NAME' starts an agent", path)
	case err != nil:
		return nil, err
	case info.Mode().IsRegular() && isMarkdown(path):
		return openMarkdown(path)
	case !info.IsDir():
		return nil, fmt.Errorf("%s is neither a folder nor a Markdown file", path)
	}
	files, err := filesIn(path)
	if err != nil {
		return nil, err
	}
	var found []language
	var marks []string
	for _, l := range languages {
		if marked := matching(files, l.marks...); len(marked) > 0 {
			found, marks = append(found, l), append(marks, marked[0])
		}
	}
	switch len(found) {
	case 0:
		return openMarkdownIn(path, files)
	case 1:
		return found[0].open(path)
	}
	return nil, fmt.Errorf("%s has the files of several languages (%s): give each agent a folder of its own", path, strings.Join(marks, ", "))
}

// Build returns the module.
func (p *Project) Build(ctx context.Context) ([]byte, error) {
	module, err := p.compile(ctx)
	if err != nil {
		return nil, err
	}
	return p.Manifest.AppendTo(module)
}

func (l language) open(path string) (*Project, error) {
	manifest, err := readManifest(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf(`%s has no %s: the least that it needs is {"name": "my-agent"}`, path, ManifestFile)
	} else if err != nil {
		return nil, err
	}
	// A compiler sees the folder without its links, and that is the path to keep out of the module.
	dir, err := filepath.Abs(path)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return nil, err
	}
	return &Project{Manifest: manifest, compile: func(ctx context.Context) ([]byte, error) {
		if _, err := l.tools.check(ctx, dir); err != nil {
			return nil, err
		}
		return l.compile(ctx, dir)
	}}, nil
}

func readManifest(dir string) (manifest abi.Manifest, _ error) {
	path := filepath.Join(dir, ManifestFile)
	data, err := textfile.ReadConfig(path)
	if err != nil {
		return manifest, err
	}
	text, err := textfile.Decode(data)
	if err == nil {
		err = abi.Decode([]byte(text), &manifest)
	}
	if err != nil {
		return manifest, fmt.Errorf("%s: %w", path, err)
	}
	return manifest, nil
}

// filesIn returns sorted names, without the hidden ones that editors leave.
func filesIn(dir string) (names []string, _ error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if !entry.IsDir() && !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

func matching(names []string, patterns ...string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return !slices.ContainsFunc(patterns, func(pattern string) bool {
			matched, _ := filepath.Match(strings.ToLower(pattern), strings.ToLower(name))
			return matched
		})
	})
}
