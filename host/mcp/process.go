package mcp

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/airlock/airlock/internal/secret"
)

// grace is how long a process gets for each step of ending.
const grace = time.Second

// A process is the link to a stdio server.
type process struct {
	options Options
	command *exec.Cmd
	group   *group
	// The pipes are our own, since Wait closes those of exec.Cmd before they are drained.
	stdin, stdout *os.File
	stderr        *tail
	fail          func(error)

	exited    chan struct{}
	closeOnce sync.Once
}

func startProcess(options Options, redactor *secret.Redactor, fail func(error)) (*process, error) {
	p := &process{options: options, stderr: &tail{redactor: redactor}, fail: fail, exited: make(chan struct{})}
	env, err := environment(options.Env)
	if err != nil {
		return nil, err
	}
	theirInput, stdin, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer closeFiles(theirInput)
	stdout, theirOutput, err := os.Pipe()
	if err != nil {
		closeFiles(stdin)
		return nil, err
	}
	defer closeFiles(theirOutput)
	p.stdin, p.stdout = stdin, stdout

	p.command = exec.Command(options.Command, options.Args...)
	p.command.Env, p.command.Dir, p.command.WaitDelay = env, options.Dir, grace
	p.command.Stdin, p.command.Stdout, p.command.Stderr = theirInput, theirOutput, p.stderr
	if p.group, err = startGroup(p.command); err != nil {
		closeFiles(stdin, stdout)
		return nil, err
	}
	go p.watch()
	return p, nil
}

func (p *process) watch() {
	_ = p.command.Wait() // ProcessState says how it ended.
	p.group.kill()
	close(p.exited)
	// Its last answer may still be in the pipe, which a stray child may hold open.
	time.AfterFunc(grace, func() {
		p.fail(errHungUp)
		closeFiles(p.stdin, p.stdout)
	})
}

func (p *process) Connect(ctx context.Context) (sdk.Connection, error) {
	transport := sdk.IOTransport{Reader: p.stdout, Writer: input{p}, MaxLineLength: p.options.MaxMessageSize}
	return transport.Connect(ctx)
}

// input is the standard input of a process.
type input struct{ *process }

// Write gives up on a server that does not read, since half a message cannot be taken back.
func (in input) Write(data []byte) (int, error) {
	stuck := time.AfterFunc(in.options.Timeout, func() {
		in.fail(fmt.Errorf("it did not read its input within %s", in.options.Timeout))
		in.close()
	})
	defer stuck.Stop()
	n, err := in.stdin.Write(data)
	if err != nil {
		in.fail(errHungUp)
	}
	return n, err
}

// Close is how the SDK drops a broken connection, after which the process is of no use.
func (in input) Close() error {
	go in.close()
	return nil
}

// close ends the input, as the protocol asks, and then insists.
func (p *process) close() {
	p.closeOnce.Do(func() {
		for _, step := range []func(){func() { closeFiles(p.stdin) }, p.group.terminate, p.group.kill} {
			if step(); p.exitsWithin(grace) {
				break
			}
		}
		closeFiles(p.stdout)
	})
}

func (p *process) exitsWithin(wait time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(wait):
		return false
	}
}

func (p *process) explain(failure string) string {
	// The pipes close a moment before the exit is known.
	if strings.Contains(failure, errHungUp.Error()) && p.exitsWithin(2*grace) {
		failure = fmt.Sprintf("it ended (%s)", p.command.ProcessState)
	}
	if words := p.stderr.lastWords(); words != "" {
		failure += ". Its last words: " + words
	}
	return failure
}

func closeFiles(files ...*os.File) {
	for _, file := range files {
		_ = file.Close() // A pipe has nothing to flush.
	}
}

// inherited are the variables that programs need to run, and that hold no secret.
var inherited = []string{
	"PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "TZ", "TMPDIR",
	"APPDATA", "COMSPEC", "LOCALAPPDATA", "PATHEXT", "PROGRAMFILES", "SYSTEMDRIVE", "SYSTEMROOT", "TEMP", "TMP", "USERPROFILE",
}

func environment(extra map[string]string) ([]string, error) {
	env := []string{} // Nil would pass on everything.
	for _, name := range inherited {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	for name, value := range extra {
		if name == "" || strings.Contains(name, "=") {
			return nil, errors.New("the name of a variable is empty or holds =")
		}
		env = append(env, name+"="+value)
	}
	return env, nil
}
