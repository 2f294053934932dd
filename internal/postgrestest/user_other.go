//go:build !unix

package postgrestest

import (
	"errors"
	"syscall"
)

func attributes() *syscall.SysProcAttr { return nil }

func (*Server) leaveRoot() error { return errors.New("this package needs a Unix system") }
