package tenant

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"syscall"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/signature"
)

const (
	exitFault  = 1
	exitMemory = 3
)

// Compile is the whole work of a [Compiler]'s process, and ends it. Call it
// before your program reads any secret:
//
//	if len(os.Args) == 2 && os.Args[1] == "compile" {
//		tenant.Compile()
//	}
func Compile() {
	v, err := compile(bufio.NewReader(os.Stdin))
	if err == nil {
		err = json.NewEncoder(os.Stdout).Encode(v)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(exitFault)
	}
	syscall.Exit(0) // under the race detector, os.Exit would first sleep for a second
}

func compile(input *bufio.Reader) (v verdict, _ error) {
	var j job
	line, err := input.ReadBytes('\n')
	if err != nil || json.Unmarshal(line, &j) != nil || j.Bytes < 0 || int64(j.Bytes) > j.MaxModule {
		return v, errors.New("the input is no job from a server")
	}
	module := make([]byte, j.Bytes)
	if _, err := io.ReadFull(input, module); err != nil {
		return v, fmt.Errorf("read the module: %w", err)
	}
	go func() {
		_, _ = io.Copy(io.Discard, input)
		os.Exit(exitFault)
	}()
	options := runtime.Options{
		CacheDir: j.CacheDir, Limits: j.Limits, Stack: j.Stack, MaxModule: j.MaxModule,
		MaxRequest: j.MaxRequest, MaxComplexity: j.MaxComplexity, InitFuel: j.InitFuel,
	}
	airlock, err := runtime.New(options)
	if options.CacheDir = ""; errors.Is(err, runtime.ErrCache) {
		airlock, err = runtime.New(options)
	}
	if err != nil {
		return v, err
	}
	// The guest that is initialised has a limit of its own, all of which is mapped at once.
	if err := limitMemory(j.Memory + max(j.Limits.Or(runtime.Defaults().Limits).Memory, 0)); err != nil {
		return v, fmt.Errorf("limit the compiler's memory: %w", err)
	}
	go watchMemory(j.Memory)
	agent, err := airlock.Load(context.Background(), module)
	if failure, faulty := errors.AsType[*abi.Failure](err); faulty {
		return verdict{Refusal: strings.TrimPrefix(failure.Error(), string(InvalidModule)+": ")}, nil
	}
	if key, _ := signature.Check(module); !key.IsZero() {
		v.Signer = key.String()
	}
	v.Manifest = agent.Manifest
	return v, err
}

// watchMemory ends the process when Go's own memory passes the limit. A guest's is bounded by the runtime.
func watchMemory(limit int64) {
	debug.SetMemoryLimit(limit * 3 / 4)
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	for range time.Tick(5 * time.Millisecond) {
		if metrics.Read(samples); int64(samples[0].Value.Uint64()-samples[1].Value.Uint64()) > limit {
			os.Exit(exitMemory)
		}
	}
}
