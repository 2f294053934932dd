package shell_test

import (
	"syscall"
	"testing"

	"github.com/airlock/airlock/host/shell"
)

func TestInheritedDescriptorsStayOutside(t *testing.T) {
	f := newFixture(t, shell.Options{}, "Bash")
	outside := t.TempDir()
	fd, err := syscall.Open(outside, syscall.O_RDONLY, 0)
	must(t, err)
	defer func() { must(t, syscall.Close(fd)) }()
	// A high number is not overwritten by the descriptors that bubblewrap is given.
	high, _, errno := syscall.Syscall(syscall.SYS_FCNTL, uintptr(fd), syscall.F_DUPFD, 100)
	if errno != 0 {
		t.Fatal(errno)
	}
	defer func() { must(t, syscall.Close(int(high))) }()
	contains(t, "["+f.succeeds("ls /proc/$$/fd; true"), "[0\n1\n2\n[")
	lacks(t, f.run("ls -l /proc/1/fd").Text, outside)
}
