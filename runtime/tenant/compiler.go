package tenant

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
)

// A Compiler loads each uploaded module in a process of its own first, since
// compiling cannot be interrupted and takes whatever memory it likes.
type Compiler struct {
	// Command starts a program that calls [Compile], which is usually this one.
	// It gets no environment and no open file.
	Command []string
	// Timeout and Memory bound that process. The defaults are a minute and 1 GiB.
	Timeout time.Duration
	Memory  abi.Size
	// AtOnce is the number of them that run together. The default is 2.
	AtOnce int
}

// A job is the line that the process reads before the module.
type job struct {
	Bytes    int
	Memory   int64
	CacheDir string
	Limits   abi.Limits

	Stack, MaxModule, MaxRequest, MaxComplexity, InitFuel int64
}

// A verdict is what it writes.
type verdict struct {
	Manifest abi.Manifest
	Signer   string
	// Refusal says why the module is none.
	Refusal string
}

type checker struct {
	Compiler
	job    job
	places chan struct{}
}

func newChecker(compiler Compiler, options runtime.Options) (*checker, error) {
	if compiler.Timeout < 0 || compiler.Memory < 0 || compiler.AtOnce < 0 {
		return nil, errors.New("a bound of the compiler is negative")
	}
	compiler.Command = slices.Clone(compiler.Command)
	compiler.Timeout, compiler.Memory = cmp.Or(compiler.Timeout, time.Minute), cmp.Or(compiler.Memory, 1<<30)
	return &checker{Compiler: compiler, places: make(chan struct{}, cmp.Or(compiler.AtOnce, 2)), job: job{
		Memory: int64(compiler.Memory), CacheDir: options.CacheDir, Limits: options.Limits, Stack: options.Stack,
		MaxModule: cmp.Or(options.MaxModule, runtime.Defaults().MaxModule), MaxRequest: options.MaxRequest,
		MaxComplexity: options.MaxComplexity, InitFuel: options.InitFuel,
	}}, nil
}

func (c *checker) check(ctx context.Context, module []byte) (v verdict, _ error) {
	if len(c.Command) == 0 {
		return v, refuse(Denied, "no compiler for uploaded modules is set up here")
	}
	select {
	case c.places <- struct{}{}:
		defer func() { <-c.places }()
	case <-ctx.Done():
		return v, context.Cause(ctx)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, c.Timeout, refuse(InvalidModule, "the module takes longer than %v to compile and initialise", c.Timeout))
	defer cancel()
	output, complaint, err := c.run(ctx, module)
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case ctx.Err() != nil:
		return v, context.Cause(ctx)
	// Go has only words for an allocation that the system refused.
	case exited && (exit.ExitCode() == exitMemory || strings.Contains(complaint, "out of memory") || strings.Contains(complaint, "cannot allocate memory")):
		return v, refuse(InvalidModule, "the module takes more than %s of memory to compile and initialise", c.Memory)
	case err != nil:
		return v, fmt.Errorf("run the compiler: %w: %.500s", err, complaint)
	}
	if err := json.Unmarshal(output, &v); err != nil || v.Refusal == "" && v.Manifest.Name == "" {
		return v, fmt.Errorf("the compiler's command does not call tenant.Compile: it wrote %.100q", output)
	} else if v.Refusal != "" {
		return v, refuse(InvalidModule, "%s", v.Refusal)
	}
	return v, nil
}

// run leaves the process's input open, by the end of which it knows that its parent is gone.
func (c *checker) run(ctx context.Context, module []byte) (output []byte, complaint string, _ error) {
	var stdout, stderr bytes.Buffer
	command := exec.CommandContext(ctx, c.Command[0], c.Command[1:]...)
	command.Env, command.Stdout, command.Stderr, command.WaitDelay = []string{}, &stdout, &stderr, time.Second
	input, err := command.StdinPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		return nil, "", err
	}
	job := c.job
	job.Bytes = len(module)
	// A write fails only if the process has ended, which Wait explains.
	if json.NewEncoder(input).Encode(job) == nil {
		_, _ = input.Write(module)
	}
	err = command.Wait()
	return stdout.Bytes(), stderr.String(), err
}
