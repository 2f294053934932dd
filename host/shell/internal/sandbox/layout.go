package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// systemPaths are shown read-only where they exist. Of /etc they hold only what
// programs need in order to start: the rest names the machine, or holds logins.
var systemPaths = strings.Fields(`/usr /bin /sbin /lib /lib32 /lib64 /libx32
	/etc/alternatives /etc/ld.so.cache /etc/ld.so.conf /etc/ld.so.conf.d /etc/ld-musl-*.path
	/etc/localtime /etc/os-release /etc/protocols /etc/services /etc/mime.types /etc/terminfo /etc/fonts
	/etc/ssl/certs /etc/pki/ca-trust /etc/crypto-policies /etc/java-*-openjdk /etc/java /etc/R`)

// ownPaths are the sandbox's own, so no mount may cover them or lie in them.
var ownPaths = []string{"/proc", "/dev", "/sys", WorkDir, "/sandbox"}

// A layout is the part of the host that jobs see.
type layout struct {
	// workspace, and the Host of each bind, have no links in them.
	workspace string
	system    []Bind
	mounts    []Bind
	excluded  []string
}

func within(path, dir string) bool {
	relative, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(relative)
}

// Holds reports whether mounting dir would show path.
func Holds(dir, path string) bool {
	dir, _ = filepath.Abs(dir)
	path, _ = filepath.Abs(path)
	return within(resolve(path), resolve(dir))
}

// resolve follows the links in as much of an absolute path as exists.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}

func newLayout(config Config) (layout, error) {
	var l layout
	if config.Workspace != "" {
		l.workspace = resolve(config.Workspace)
	}
	for _, dir := range config.Exclude {
		if dir == "" {
			continue
		}
		absolute, err := filepath.Abs(dir)
		if err != nil {
			return layout{}, err
		}
		l.excluded = append(l.excluded, absolute)
	}
	for _, pattern := range systemPaths {
		paths, _ := filepath.Glob(pattern) // only a malformed pattern fails
		for _, path := range paths {
			if resolved, err := filepath.EvalSymlinks(path); err == nil && !l.hides(resolved) {
				l.system = append(l.system, Bind{resolved, path})
			}
		}
	}
	for _, path := range config.Mounts {
		if err := l.mount(path); err != nil {
			return layout{}, fmt.Errorf("mount %q: %w", path, err)
		}
	}
	return l, nil
}

// hidden returns the real paths of the folders that no job may see.
func (l *layout) hidden() (dirs []string) {
	for _, dir := range l.excluded {
		dirs = append(dirs, resolve(dir))
	}
	if l.workspace != "" {
		dirs = append(dirs, l.workspace)
	}
	return dirs
}

func (l *layout) hides(resolved string) bool {
	return slices.ContainsFunc(l.hidden(), func(dir string) bool { return within(resolved, dir) })
}

func (l *layout) binds() []Bind { return slices.Concat(l.system, l.mounts) }

func (l *layout) shows(path string) bool {
	return slices.ContainsFunc(l.binds(), func(b Bind) bool { return within(path, b.Path) })
}

// mount adds a path under its real name, and under the name given.
func (l *layout) mount(path string) error {
	if path == "" {
		return errors.New("no folder is named")
	}
	given, err := filepath.Abs(path)
	if err != nil {
		return err
	}
	resolved, err := filepath.EvalSymlinks(given)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	} else if err != nil {
		return err
	}
	// A link in the workspace is chosen by whoever wrote the workspace.
	if l.hides(resolved) || l.passesWorkspace(given) {
		return errors.New("it lies in the workspace or in an excluded folder")
	}
	for _, name := range []string{resolved, given} {
		if within("/tmp", name) || slices.ContainsFunc(ownPaths, func(own string) bool { return within(name, own) }) {
			return fmt.Errorf("the sandbox has its own %s", name)
		}
		if !l.shows(name) {
			l.mounts = slices.DeleteFunc(l.mounts, func(b Bind) bool { return within(b.Path, name) })
			l.mounts = append(l.mounts, Bind{resolved, name})
		}
	}
	return nil
}

func (l *layout) passesWorkspace(path string) bool {
	for below := ""; l.workspace != "" && path != below; path, below = filepath.Dir(path), path {
		if within(resolve(path), l.workspace) {
			return true
		}
	}
	return false
}

// searchPath returns PATH: the added folders, then those of the host's PATH
// that can be seen, so that mounting a toolchain is enough to find it.
func (l *layout) searchPath(added []string) (string, error) {
	usable := func(dir string) bool {
		return filepath.IsAbs(dir) && !strings.Contains(dir, ":") && l.shows(dir) && !l.hides(resolve(dir))
	}
	for _, dir := range added {
		if !usable(dir) {
			return "", fmt.Errorf("%s cannot be on PATH: it must be an absolute path in a mount or a system folder", dir)
		}
	}
	standard := []string{"/usr/local/bin", "/usr/bin", "/bin", "/usr/local/sbin", "/usr/sbin", "/sbin"}
	var dirs []string
	for _, dir := range slices.Concat(added, filepath.SplitList(os.Getenv("PATH")), standard) {
		if usable(dir) && !slices.Contains(dirs, dir) {
			dirs = append(dirs, dir)
		}
	}
	return strings.Join(dirs, ":"), nil
}
