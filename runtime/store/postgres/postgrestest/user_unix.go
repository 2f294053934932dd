//go:build unix

package postgrestest

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
)

// nobody runs the server in place of root, whom PostgreSQL refuses.
const nobody = 65534

func attributes() *syscall.SysProcAttr {
	// In a group of its own, the janitor outlives an interrupt of the tests.
	attributes := &syscall.SysProcAttr{Setpgid: true}
	if os.Geteuid() == 0 {
		attributes.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return attributes
}

// leaveRoot hands the server's folder to nobody, with copies of the programs if
// they are where only root can reach them.
func (s *Server) leaveRoot() error {
	if os.Geteuid() != 0 {
		return nil
	}
	if err := os.Chown(s.dir, nobody, nobody); err != nil {
		return err
	}
	if s.run("pg_ctl", "--version") == nil {
		return nil
	}
	installed := filepath.Dir(s.bin)
	s.bin = filepath.Join(s.dir, "bin")
	for _, dir := range []string{"bin", "lib", "share", "share/extension", "share/timezonesets", "share/tsearch_data", "share/zoneinfo", "share/zoneinfo/Etc"} {
		copied := filepath.Join(s.dir, dir)
		if err := errors.Join(os.Mkdir(copied, 0o755), os.Chown(copied, nobody, nobody)); err != nil {
			return err
		}
	}
	for _, pattern := range []string{"lib/*.so*", "share/*.*", "share/extension/*", "share/timezonesets/*", "share/tsearch_data/*", "share/zoneinfo/UTC", "share/zoneinfo/Etc/UTC"} {
		names, _ := fs.Glob(os.DirFS(installed), pattern)
		for _, name := range names {
			if err := mirror(filepath.Join(installed, name), filepath.Join(s.dir, name)); err != nil {
				return err
			}
		}
	}
	for _, name := range []string{"postgres", "initdb", "pg_ctl"} {
		program, err := os.ReadFile(filepath.Join(installed, "bin", name))
		if err != nil {
			return err
		}
		relocate(program, installed, s.dir)
		if err := writeProgram(filepath.Join(s.bin, name), program); err != nil {
			return err
		}
	}
	return nil
}

func mirror(from, to string) error {
	if os.Link(from, to) == nil {
		return nil
	}
	if target, err := os.Readlink(from); err == nil {
		return os.Symlink(target, to)
	}
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, content, 0o755)
}

// relocate changes the folder that is built into a program, as conda does when it
// installs one. Its builds leave zeros after each such path to make room.
func relocate(program []byte, from, to string) {
	for _, place := range regexp.MustCompile(regexp.QuoteMeta(from)+`[^\x00]*\x00+`).FindAll(program, -1) {
		moved := bytes.ReplaceAll(bytes.TrimRight(place, "\x00"), []byte(from), []byte(to))
		if len(moved) < len(place) {
			clear(place[copy(place, moved):])
		}
	}
}

// writeProgram holds off forks: a child that inherited the open file would keep it from running.
func writeProgram(path string, program []byte) error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return os.WriteFile(path, program, 0o755)
}
