package sandbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// setupTime bounds how long bubblewrap may take to build the sandbox.
const setupTime = 30 * time.Second

// A process is a started bubblewrap.
type process struct {
	cmd *exec.Cmd
	// ended is closed when bubblewrap has exited.
	ended chan struct{}
	// proceed lets the script begin.
	proceed io.WriteCloser
	// output is the pipe that the script writes to.
	output *os.File
	// init is the sandbox's first process, whose end is the end of all the others.
	init, initFD int
}

// start returns once the sandbox is built, and before the script begins.
func (s *Sandbox) start(p *program, job Job, cancelled <-chan struct{}) (*process, error) {
	var inv invocation
	defer inv.close()
	ready, _ := inv.pipe() // first, to be the launcher's descriptor 3
	defer func() { _ = ready.Close() }()
	info, number := inv.pipe()
	defer func() { _ = info.Close() }()
	inv.add("--info-fd", number)

	output, writer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	proc := &process{ended: make(chan struct{}), output: output, initFD: -1}
	if proc.cmd, err = inv.command(s, p, job, writer); err == nil {
		err = proc.spawn()
	}
	inv.close()
	_ = writer.Close()
	if err != nil {
		_ = output.Close()
		return nil, err
	}

	attached := make(chan error, 1)
	go func() { attached <- proc.attach(info, ready, time.Now().Add(setupTime)) }()
	select {
	case err = <-attached:
	case <-cancelled:
		_, _ = info.Close(), ready.Close()
		err = errors.Join(errors.New("cancelled"), <-attached)
	}
	if err != nil {
		return nil, proc.abandon(err)
	}
	return proc, nil
}

func (p *process) spawn() (err error) {
	if p.proceed, err = p.cmd.StdinPipe(); err != nil {
		return err
	}
	// Without a terminal, bubblewrap cannot offer ours as the console.
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
	started := make(chan error)
	onOwnThread(func() {
		defer close(p.ended)
		err := protectDevices()
		if err != nil {
			// Start closes the pipes that the command holds, and returns this.
			p.cmd.Err = err
		}
		err = p.cmd.Start()
		if started <- err; err == nil {
			_ = p.cmd.Wait() // the outcome is in ProcessState
		}
	})
	return cause(<-started)
}

func (p *process) attach(info, ready *os.File, deadline time.Time) error {
	if err := errors.Join(info.SetReadDeadline(deadline), ready.SetReadDeadline(deadline)); err != nil {
		return err
	}
	var report struct {
		Init int `json:"child-pid"`
	}
	if err := json.NewDecoder(info).Decode(&report); err != nil {
		return fmt.Errorf("bubblewrap did not report a sandbox: %w", err)
	}
	fd, err := unix.PidfdOpen(report.Init, 0)
	if err != nil {
		return fmt.Errorf("the sandbox cannot be watched, which needs Linux 5.3: %w", err)
	}
	p.init, p.initFD = report.Init, fd
	if _, err := ready.Read(make([]byte, 1)); err != nil {
		return fmt.Errorf("the shell did not start: %w", err)
	}
	return nil
}

// abandon ends a sandbox whose script has not begun, and returns bubblewrap's
// own complaint if it made one.
func (p *process) abandon(err error) error {
	defer func() { _ = p.output.Close() }()
	p.end()
	_ = p.output.SetReadDeadline(time.Now().Add(time.Second))
	complaint, _ := io.ReadAll(io.LimitReader(p.output, 1024))
	if text := strings.TrimSpace(string(complaint)); text != "" {
		return errors.New(strings.ToValidUTF8(text, "?"))
	}
	return err
}

// end kills whatever still runs, and returns when all of it is gone, so that
// nothing can change the view while it is read.
func (p *process) end() {
	if p.initFD >= 0 {
		_ = unix.PidfdSendSignal(p.initFD, unix.SIGKILL, nil, 0) // it may be gone already
		for {
			if _, err := unix.Poll([]unix.PollFd{{Fd: int32(p.initFD), Events: unix.POLLIN}}, -1); !errors.Is(err, unix.EINTR) {
				break
			}
		}
		_ = unix.Close(p.initFD)
	}
	_ = p.cmd.Process.Kill()
	<-p.ended
}

// exitCode follows the shell, which reports a signal as 128 plus its number.
func (p *process) exitCode() int {
	if p.cmd.ProcessState == nil {
		return -1
	}
	if status, ok := p.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return p.cmd.ProcessState.ExitCode()
}
