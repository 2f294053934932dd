package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// tempDirs are private folders in memory, which last for one job.
var tempDirs = []string{"/tmp", homeDir, "/dev/shm"}

// etcFiles stand in for the host's.
var etcFiles = map[string]string{
	"/etc/passwd": "sandbox:x:" + sandboxID + ":" + sandboxID + "::" + homeDir + ":/bin/bash\n",
	"/etc/group":  "sandbox:x:" + sandboxID + ":\n",
	"/etc/hosts":  "127.0.0.1 localhost sandbox\n::1 localhost\n",
	// The repository may belong to a user who has no number in the sandbox.
	"/etc/gitconfig": "[safe]\n\tdirectory = " + WorkDir + "\n",
}

// mountAll adds the whole file system. Later mounts lie over earlier ones.
func (inv *invocation) mountAll(l layout, p *program, job Job) error {
	inv.add("--proc", "/proc", "--dev", "/dev")
	for _, dir := range tempDirs {
		if p.sizes {
			inv.add("--size", strconv.FormatInt(int64(job.Limits.Temp), 10))
		}
		inv.add("--tmpfs", dir)
	}
	for path, content := range etcFiles {
		inv.add("--ro-bind-data", inv.data([]byte(content)), path)
	}
	for _, b := range l.binds() {
		inv.add("--ro-bind", b.Host, b.Path)
	}
	if err := inv.hide(l); err != nil {
		return fmt.Errorf("an excluded path cannot be hidden: %w", cause(err))
	}
	inv.linkIntoHome(l.mounts)
	if job.Cache != "" {
		inv.add("--bind", job.Cache, cacheDir)
	}
	if err := inv.mountView(l, job); err != nil {
		return err
	}
	// Root needs no capability to change the kernel's settings through /proc.
	inv.add("--remount-ro", "/proc", "--remount-ro", "/dev", "--remount-ro", "/")
	return nil
}

// hide keeps each hidden path out of any bind that would show it.
func (inv *invocation) hide(l layout) error {
	// The temporary folder holds the views and caches of other jobs.
	hidden := append(l.hidden(), resolve(os.TempDir()))
	slices.Sort(hidden)
	var covered []Bind
	thinned := map[string]string{}
	for _, b := range l.binds() {
		inside := func(host string) string { return filepath.Join(b.Path, strings.TrimPrefix(host, b.Host)) }
		for _, name := range hidden {
			if !within(name, b.Host) || slices.ContainsFunc(covered, func(c Bind) bool { return within(inside(name), c.Path) }) {
				continue
			}
			switch info, err := os.Stat(name); {
			case errors.Is(err, fs.ErrPermission):
			case err == nil && info.IsDir():
				covered = append(covered, Bind{name, inside(name)})
			case err == nil, errors.Is(err, fs.ErrNotExist), errors.Is(err, unix.ENOTDIR):
				// A cover needs something to lie on, and falls off a file that is replaced.
				folder := folderAbove(name)
				if !within(folder, b.Host) {
					return errors.New("a mount is itself excluded, or is gone")
				}
				thinned[inside(folder)] = folder
			default:
				return err
			}
		}
	}
	for _, path := range slices.Sorted(maps.Keys(thinned)) {
		if err := inv.showWithout(Bind{thinned[path], path}, hidden); err != nil {
			return err
		}
	}
	for _, c := range covered {
		inv.add("--tmpfs", c.Path, "--remount-ro", c.Path)
	}
	return nil
}

// folderAbove returns the nearest folder above a path that exists.
func folderAbove(name string) string {
	parent := filepath.Dir(name)
	if info, err := os.Stat(parent); parent == name || err == nil && info.IsDir() {
		return parent
	}
	return folderAbove(parent)
}

// showWithout rebuilds a folder from the names that it has now, less the hidden files.
func (inv *invocation) showWithout(folder Bind, hidden []string) error {
	const mostNames = 1000
	entries, err := os.ReadDir(folder.Host)
	if err != nil {
		return err
	}
	if len(entries) > mostNames {
		return fmt.Errorf("its folder is mounted, and holds more than %d names", mostNames)
	}
	inv.add("--tmpfs", folder.Path)
	for _, entry := range entries {
		host, path := filepath.Join(folder.Host, entry.Name()), filepath.Join(folder.Path, entry.Name())
		switch {
		case !entry.IsDir() && slices.Contains(hidden, host):
		case entry.Type() == fs.ModeSymlink:
			link, err := os.Readlink(host)
			if err != nil {
				return err
			}
			inv.add("--symlink", link, path)
		default:
			inv.add("--ro-bind-try", host, path)
		}
	}
	inv.add("--remount-ro", folder.Path)
	return nil
}

func (inv *invocation) cover(path string, info fs.FileInfo) {
	if info.IsDir() {
		inv.add("--tmpfs", path, "--remount-ro", path)
	} else {
		inv.add("--ro-bind-data", inv.data(nil), path)
	}
}

// linkIntoHome lets a program find a mount such as ~/go/pkg/mod where it looks by default.
func (inv *invocation) linkIntoHome(mounts []Bind) {
	home, err := os.UserHomeDir()
	if err != nil {
		return
	}
	for _, b := range mounts {
		if relative, err := filepath.Rel(home, b.Path); err == nil && filepath.IsLocal(relative) && relative != "." {
			inv.add("--symlink", b.Path, filepath.Join(homeDir, relative))
		}
	}
}

func (inv *invocation) mountView(l layout, job Job) error {
	if job.Dir == "" {
		inv.add("--dir", WorkDir)
		return nil
	}
	inv.add("--bind", job.Dir, WorkDir)
	for i, b := range job.ReadOnly {
		if _, err := inspectMountPoint(job.Dir, job.ReadOnly[:i], b.Path); err != nil {
			return fmt.Errorf("%q cannot be mounted: %w", b.Path, err)
		}
		inv.add("--ro-bind", b.Host, filepath.Join(WorkDir, b.Path))
	}
	var covered []string
	for _, dir := range slices.Sorted(slices.Values(l.hidden())) {
		relative, err := filepath.Rel(l.workspace, dir)
		if err != nil || relative == "." || !filepath.IsLocal(relative) ||
			slices.ContainsFunc(covered, func(c string) bool { return within(dir, c) }) {
			continue
		}
		info, err := inspectMountPoint(job.Dir, job.ReadOnly, relative)
		if err != nil {
			return fmt.Errorf("an excluded path cannot be hidden: %w", err)
		}
		if info != nil {
			inv.cover(filepath.Join(WorkDir, relative), info)
			covered = append(covered, dir)
		}
	}
	return nil
}

// inspectMountPoint returns what lies at a path in the view, or nil. It refuses
// links, which bubblewrap would follow while it can still reach the host's files.
func inspectMountPoint(view string, mounted []Bind, path string) (info fs.FileInfo, err error) {
	if path = filepath.Clean(path); !filepath.IsLocal(path) || path == "." {
		return nil, errors.New("it is not below the workspace")
	}
	host, walked := view, ""
	for name := range strings.SplitSeq(path, "/") {
		host, walked = filepath.Join(host, name), filepath.Join(walked, name)
		for _, b := range mounted {
			if filepath.Clean(b.Path) == walked {
				host = b.Host
			}
		}
		info, err = os.Lstat(host)
		switch {
		case errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ENOTDIR):
			info = nil
		case err != nil:
			return nil, cause(err)
		case info.Mode()&fs.ModeSymlink != 0:
			return nil, fmt.Errorf("%q is a symbolic link", walked)
		}
	}
	return info, nil
}

// cause strips the host's path from an error of the system.
func cause(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}
	return err
}
