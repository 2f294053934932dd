package testcase

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
)

// Folder is where a project keeps its cases.
const Folder = "tests"

const (
	jsonSuffix, recordingSuffix = ".json", ".airlock"

	maxEntries = 10_000
	// maxBytes bounds the JSON of all cases together, as they are read before any runs.
	maxBytes = 32 << 20
)

// A Project is a folder with cases. No link leads out of it.
type Project struct {
	root  *os.Root
	files map[string]caseFiles
}

// caseFiles are paths within the project. One may be empty.
type caseFiles struct{ json, recording string }

// Open lists a project's cases, and fails if there is none. The project must be closed.
func Open(dir string) (*Project, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	p := &Project{root: root, files: map[string]caseFiles{}}
	if err = p.list(); errors.Is(err, fs.ErrNotExist) || err == nil && len(p.files) == 0 {
		err = fmt.Errorf("there are no cases in %s: write one as NAME.json, or put a run there with 'airlock export'", p.Path(Folder))
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

// Close releases the folder.
func (p *Project) Close() { _ = p.root.Close() }

// Path returns the host's path for one within the project.
func (p *Project) Path(name string) string { return filepath.Join(p.root.Name(), name) }

// Names lists the cases in the order in which they run.
func (p *Project) Names() []string { return slices.Sorted(maps.Keys(p.files)) }

func (p *Project) list() error {
	if err := p.requireFolder(Folder); err != nil {
		return err
	}
	folder, err := p.root.Open(Folder)
	if err != nil {
		return err
	}
	defer func() { _ = folder.Close() }()
	entries, err := folder.ReadDir(maxEntries + 1)
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	} else if len(entries) > maxEntries {
		return fmt.Errorf("%s holds more than %d entries", p.Path(Folder), maxEntries)
	}
	for _, entry := range entries {
		name, suffix := splitName(entry.Name())
		if suffix == "" || entry.IsDir() || strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		files := p.files[name]
		file := &files.json
		if suffix == recordingSuffix {
			file = &files.recording
		}
		if *file != "" {
			return fmt.Errorf("%s and %s are the same case: rename one", p.Path(*file), entry.Name())
		}
		*file = path.Join(Folder, entry.Name())
		p.files[name] = files
	}
	return nil
}

// splitName returns no suffix for a file that is not a case.
func splitName(file string) (name, suffix string) {
	if suffix = strings.ToLower(path.Ext(file)); suffix != jsonSuffix && suffix != recordingSuffix {
		return file, ""
	}
	return file[:len(file)-len(suffix)], suffix
}

// Find returns the name of the case that the user means by a name, or by a file's path.
func (p *Project) Find(given string) (name string, found bool) {
	if _, found = p.files[given]; found {
		return given, true
	}
	name, suffix := splitName(filepath.Base(given))
	_, found = p.files[name]
	return name, found && suffix != ""
}

// Read returns the named cases, or all. Its error has a line for each that is wrong.
func (p *Project) Read(given []string) (cases []Case, faults error) {
	if len(given) == 0 {
		given = p.Names()
	}
	left := int64(maxBytes)
	for _, one := range given {
		name, found := p.Find(one)
		if !found {
			return nil, fmt.Errorf("there is no case %.80q in %s, only %.500s", one, p.Path(Folder), strings.Join(p.Names(), ", "))
		}
		files := p.files[name]
		c := Case{Name: name, Recording: files.recording}
		if err := p.fill(&c, files.json, &left); err != nil {
			faults = errors.Join(faults, fmt.Errorf("%s: %w", p.Path(files.json), err))
		}
		if cases = append(cases, c); left < 0 {
			break
		}
	}
	return cases, faults
}

func (p *Project) fill(c *Case, name string, left *int64) error {
	if name == "" {
		return nil
	}
	file, err := p.OpenFile(name)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, *left+1))
	if err != nil {
		return err
	}
	if *left -= int64(len(data)); *left < 0 {
		return fmt.Errorf("with it the cases have more than %s: move long texts to a folder, and name that in dir", abi.Size(maxBytes))
	}
	if err := c.parse(data); err != nil || c.Dir == "" {
		return err
	}
	// Cleaned first, so that the path that is checked is the one that is opened.
	c.Dir = filepath.Clean(filepath.FromSlash(c.Dir))
	if err := p.requireFolder(c.Dir); err != nil {
		return fmt.Errorf("dir must be a folder inside the project, such as tests/files: %w", err)
	}
	return nil
}

// OpenFile refuses anything but a plain file, on which opening could block.
func (p *Project) OpenFile(name string) (*os.File, error) {
	if info, err := p.root.Stat(name); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a plain file")
	}
	return p.root.Open(name)
}

func (p *Project) requireFolder(name string) error {
	info, err := p.root.Stat(name)
	switch {
	case err != nil:
		return fmt.Errorf("%.200s: %w", name, errors.Unwrap(err))
	case !info.IsDir():
		return fmt.Errorf("%.200s is not a folder", name)
	}
	return nil
}
