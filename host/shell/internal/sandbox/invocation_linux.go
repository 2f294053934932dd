package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// sandboxID is the user and the group that a job believes it has.
const sandboxID = "1000"

// launcher is the first script in the sandbox. It closes the descriptors that
// the host itself inherited, which Go and bubblewrap both pass on. Then it sets
// the limits that the kernel keeps (one that cannot be set is already lower),
// reports on descriptor 3, and waits until it is being watched.
const launcher = `for fd in /proc/self/fd/*; do fd=${fd##*/}; ((fd <= 3)) || exec {fd}>&- || exit; done
ulimit -c 0; ulimit -f "$1" 2>/dev/null; [[ -z $2 ]] || ulimit -u "$2" 2>/dev/null
printf . >&3 && read -r _ && exec "$BASH" --norc -c -- "$3" bash </dev/null 3>&-`

// An invocation gathers bubblewrap's options, and the files that they name.
type invocation struct {
	options []string
	files   []*os.File
	err     error
}

func (inv *invocation) add(options ...string) { inv.options = append(inv.options, options...) }

// pass hands a file over, and returns its number in bubblewrap.
func (inv *invocation) pass(file *os.File) string {
	inv.files = append(inv.files, file)
	return strconv.Itoa(2 + len(inv.files))
}

// data passes bytes as a file that is on no disk.
func (inv *invocation) data(content []byte) string {
	fd, err := unix.MemfdCreate("sandbox", unix.MFD_CLOEXEC)
	if err != nil {
		inv.err = errors.Join(inv.err, err)
		return ""
	}
	file := os.NewFile(uintptr(fd), "sandbox")
	_, err = file.WriteAt(content, 0)
	inv.err = errors.Join(inv.err, err)
	return inv.pass(file)
}

// pipe passes the writing end of a pipe, and returns the other.
func (inv *invocation) pipe() (reader *os.File, number string) {
	reader, writer, err := os.Pipe()
	if err != nil {
		inv.err = errors.Join(inv.err, err)
		return nil, ""
	}
	return reader, inv.pass(writer)
}

func (inv *invocation) close() {
	for _, file := range inv.files {
		_ = file.Close()
	}
}

// command completes the invocation for a job.
func (inv *invocation) command(s *Sandbox, p *program, job Job, output io.Writer) (*exec.Cmd, error) {
	filter, err := systemCallFilter(s.unixSockets)
	if err != nil {
		return nil, err
	}
	// On its own, --unshare-all goes on without a user namespace if it must.
	inv.add("--unshare-all", "--unshare-user", "--uid", sandboxID, "--gid", sandboxID, "--hostname", "sandbox",
		"--new-session", "--die-with-parent", "--cap-drop", "ALL", "--seccomp", inv.data(filter), "--chdir", WorkDir)
	if p.disablesUserNS {
		inv.add("--disable-userns")
	}
	for i := 0; i < len(s.env); i += 2 {
		inv.add("--setenv", s.env[i], s.env[i+1])
	}
	if err := inv.mountAll(s.layout, p, job); err != nil {
		return nil, err
	}
	// A command line is public, inside and outside, so the options go in a file.
	options := inv.data([]byte(strings.Join(inv.options, "\x00") + "\x00"))
	if inv.err != nil {
		return nil, inv.err
	}
	fileBlocks := fmt.Sprint((int64(job.Limits.FileSize)-1)/1024 + 1)
	return &exec.Cmd{
		Path: p.path,
		Args: []string{"bwrap", "--args", options, "--",
			"bash", "--norc", "-c", launcher, "bash", fileBlocks, processBackstop(job.Limits.Processes), job.Script},
		Env:        []string{},
		Dir:        "/",
		Stdout:     output,
		Stderr:     output,
		ExtraFiles: inv.files,
	}, nil
}

// processBackstop is the kernel's bound on processes between two looks of the
// watchdog, which comes first and can name the cause. Before Linux 5.14 there
// is none, as the kernel would count all of the user's processes.
func processBackstop(limit int) string {
	var name unix.Utsname
	var major, minor int
	if unix.Uname(&name) != nil {
		return ""
	}
	if _, err := fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &major, &minor); err != nil || major*1000+minor < 5014 {
		return ""
	}
	return strconv.Itoa(2*limit + 8)
}
