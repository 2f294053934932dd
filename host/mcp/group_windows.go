package mcp

import (
	"fmt"
	"os/exec"
	"sync"

	"golang.org/x/sys/windows"
)

// A group is a process and those that it starts, held in a job object.
type group struct {
	job  windows.Handle
	once sync.Once
}

func startGroup(command *exec.Cmd) (*group, error) {
	job, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	g := &group{job: job}
	if err := command.Start(); err != nil {
		g.kill()
		return nil, err
	}
	if err := g.add(command.Process.Pid); err != nil {
		g.kill()
		_ = command.Process.Kill()
		_ = command.Wait()
		return nil, fmt.Errorf("its process cannot be put in a job: %w", err)
	}
	return g, nil
}

func (g *group) add(pid int) error {
	handle, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE, false, uint32(pid))
	if err != nil {
		return err
	}
	defer func() { _ = windows.CloseHandle(handle) }()
	return windows.AssignProcessToJobObject(g.job, handle)
}

// terminate kills, as Windows has no gentler signal for a job.
func (g *group) terminate() { g.kill() }

func (g *group) kill() {
	g.once.Do(func() {
		_ = windows.TerminateJobObject(g.job, 1)
		_ = windows.CloseHandle(g.job)
	})
}
