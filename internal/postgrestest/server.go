package postgrestest

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// A Server is a running PostgreSQL.
type Server struct {
	dir, bin, password string
	port               int
	// The janitor stops the server and removes its files when leash is closed, as it is by this process's end.
	janitor *exec.Cmd
	leash   io.Closer
}

const janitorScript = `read -r line; "$1/pg_ctl" stop --mode immediate; cd /; rm -rf "$2"`

var baseSettings = []string{
	"listen_addresses = '127.0.0.1'", "unix_socket_directories = ''", "max_connections = 300",
	"fsync = off", "full_page_writes = off", "shared_buffers = 64MB", "jit = off",
}

func start(settings []string) (*Server, error) {
	dir, err := os.MkdirTemp("", "airlock-postgres-")
	if err != nil {
		return nil, err
	}
	s := &Server{dir: dir, password: rand.Text()}
	if err := s.setUp(settings); err != nil {
		s.remove()
		return nil, fmt.Errorf("starting PostgreSQL: %w", err)
	}
	return s, nil
}

func (s *Server) setUp(settings []string) (err error) {
	if s.bin, err = filepath.Abs(os.Getenv(binVariable)); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(s.dir, "password"), []byte(s.password), 0o644); err != nil {
		return err
	}
	if err := s.leaveRoot(); err != nil {
		return err
	}
	s.janitor = s.command("/bin/sh", "-c", janitorScript, "janitor", s.bin, s.dir)
	if s.leash, err = s.janitor.StdinPipe(); err != nil {
		return err
	}
	if err := s.janitor.Start(); err != nil {
		return err
	}
	// SCRAM would cost each connection thousands of hashes, which are slow under the race detector.
	err = s.run("initdb", "--username=airlock", "--pwfile=password", "--auth=password", "--encoding=UTF8", "--no-locale", "--no-sync")
	if err != nil {
		return err
	}
	text := strings.Join(baseSettings, "\n") + "\n" + strings.Join(settings, "\n") + "\n"
	if err := os.WriteFile(filepath.Join(s.dir, "data", "postgresql.auto.conf"), []byte(text), 0o600); err != nil {
		return err
	}
	for range 5 {
		// The system hands out higher ports by itself, and might give this one away during a restart.
		s.port = 15000 + mathrand.N(15000)
		if err = s.control("start"); err == nil {
			break
		}
	}
	return err
}

func (s *Server) remove() {
	if s.leash != nil {
		_ = s.leash.Close()
		_ = s.janitor.Wait()
	}
	_ = os.RemoveAll(s.dir)
}

func (s *Server) control(args ...string) error {
	err := s.run("pg_ctl", append(args, "--wait", "--timeout=120", "--log=log", fmt.Sprintf("--options=-p %d", s.port))...)
	if err != nil {
		log, _ := os.ReadFile(filepath.Join(s.dir, "log"))
		return errors.Join(err, errors.New(string(log)))
	}
	return nil
}

func (s *Server) run(program string, args ...string) error {
	if output, err := s.command(filepath.Join(s.bin, program), args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	return nil
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.SysProcAttr = s.dir, attributes()
	// GMT is the one zone that needs no file.
	cmd.Env = []string{"PATH=/usr/bin:/bin", "TZ=GMT", "LC_ALL=C", "PGDATA=" + filepath.Join(s.dir, "data")}
	return cmd
}
