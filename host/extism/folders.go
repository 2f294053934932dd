package extism

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental/sys"
	"github.com/tetratelabs/wazero/experimental/sysfs"
)

// folders are a manifest's allowed_paths.
type folders []folder

type folder struct {
	root     *os.Root
	guest    string
	readOnly bool
}

// openFolders returns what it has opened even with an error, for the caller to close.
func openFolders(m *manifest, exclude []string) (opened folders, err error) {
	for _, key := range slices.Sorted(maps.Keys(m.AllowedPaths)) {
		dir, readOnly := strings.CutPrefix(key, "ro:")
		root, err := openOutside(m.resolve(dir), exclude)
		if err != nil {
			return opened, fmt.Errorf("allowed_paths: %q: %w", key, err)
		}
		opened = append(opened, folder{root, m.AllowedPaths[key], readOnly})
	}
	return opened, nil
}

func openOutside(dir string, exclude []string) (*os.Root, error) {
	dir, err := realPath(dir)
	if err != nil {
		return nil, err
	}
	for _, excluded := range exclude {
		if excluded == "" {
			continue
		}
		resolved, err := realPath(excluded)
		if err != nil {
			return nil, err
		}
		if contains(dir, resolved) || contains(resolved, dir) {
			return nil, fmt.Errorf("it reaches %s, which no plugin may", excluded)
		}
	}
	return os.OpenRoot(dir)
}

// realPath follows the links in as much of a path as exists.
func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(path)
	if parent := filepath.Dir(path); errors.Is(err, os.ErrNotExist) && parent != path {
		resolved, err = realPath(parent)
		return filepath.Join(resolved, filepath.Base(path)), err
	}
	return resolved, err
}

// contains compares identities, which hold under any spelling.
func contains(outer, inner string) bool {
	identity, err := os.Stat(outer)
	if err != nil {
		return false
	}
	for dir, below := inner, ""; dir != below; dir, below = filepath.Dir(dir), dir {
		if info, err := os.Stat(dir); err == nil && os.SameFile(identity, info) {
			return true
		}
	}
	return false
}

func (f folders) config() wazero.FSConfig {
	config := wazero.NewFSConfig()
	for _, folder := range f {
		var files sys.FS = fenced{sysfs.DirFS(folder.root.Name()), folder.root}
		if folder.readOnly {
			files = &sysfs.ReadFS{FS: files}
		}
		config = config.(sysfs.FSConfig).WithSysFSMount(files, folder.guest)
	}
	return config
}

func (f folders) close() (err error) {
	for _, folder := range f {
		err = errors.Join(err, folder.root.Close())
	}
	return err
}
