//go:build unix

package mcp

import (
	"os/exec"
	"sync"
	"syscall"
)

// A group is a process and those that it starts.
type group struct {
	mu sync.Mutex
	// id is 0 once the group is killed, since the system may reuse the number.
	id int
}

func startGroup(command *exec.Cmd) (*group, error) {
	// A session of its own also keeps the server away from the user's terminal.
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := command.Start(); err != nil {
		return nil, err
	}
	return &group{id: command.Process.Pid}, nil
}

func (g *group) terminate() { g.signal(syscall.SIGTERM) }
func (g *group) kill()      { g.signal(syscall.SIGKILL) }

func (g *group) signal(signal syscall.Signal) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.id != 0 {
		_ = syscall.Kill(-g.id, signal) // The group may be empty already.
	}
	if signal == syscall.SIGKILL {
		g.id = 0
	}
}
