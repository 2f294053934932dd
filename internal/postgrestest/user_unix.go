//go:build unix

package postgrestest

import (
	"fmt"
	"os"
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

// leaveRoot hands the server's folder to nobody, who must be able to reach the programs.
func (s *Server) leaveRoot() error {
	if os.Geteuid() != 0 {
		return nil
	}
	if err := os.Chown(s.dir, nobody, nobody); err != nil {
		return err
	}
	if err := s.run("pg_ctl", "--version"); err != nil {
		return fmt.Errorf("%s must name a folder that any user can read: %w", binVariable, err)
	}
	return nil
}
