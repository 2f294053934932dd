package main

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	goopenai "github.com/sashabaranov/go-openai"
)

// start times the command from its process's start to its first request's arrival. The case is a built-in
// Markdown agent with a workspace, recorded in the store. Cold lacks only the home's folder "cache".
func start(ctx context.Context, b *bench) ([]row, error) {
	var firstArrival atomic.Pointer[time.Time]
	url := b.serve(func([]byte) goopenai.ChatCompletionMessage {
		firstArrival.CompareAndSwap(nil, new(time.Now()))
		return goopenai.ChatCompletionMessage{Content: "Nothing is wrong."}
	})
	// Windows needs the suffix, and no other system minds it.
	binary := filepath.Join(b.scratch, "airlock.exe")
	build := sync.OnceValue(func() error {
		_, err := outputOf(exec.CommandContext(ctx, "go", "build", "-o", binary, modulePath+"/cmd/airlock"))
		return err
	})
	timing := func(cold bool) func() (trial, error) {
		return func() (trial, error) {
			home, homeErr := os.MkdirTemp(b.scratch, "home-")
			workspace, err := os.MkdirTemp(b.scratch, "workspace-")
			return func(ctx context.Context) (float64, error) {
				if cold {
					if err := os.RemoveAll(filepath.Join(home, "cache")); err != nil {
						return 0, err
					}
				}
				command := exec.CommandContext(ctx, binary, "run", "code-reviewer", "Review the folder.", "--dir", ".", "--model", modelName, "--base-url", url)
				command.Dir, command.Env = workspace, append(plainEnvironment(), "AIRLOCK_HOME="+home)
				firstArrival.Store(nil)
				began := time.Now()
				if _, err := outputOf(command); err != nil {
					return 0, err
				} else if firstArrival.Load() == nil {
					return 0, errors.New("the command called no model")
				}
				return firstArrival.Load().Sub(began).Seconds(), nil
			}, errors.Join(homeErr, err, build())
		}
	}
	warm, cold := ours("A warm cache", timing(false)), peer("A cold cache", timing(true))
	return []row{{"airlock run code-reviewer, to its first request", warm, cold, faster, 8}}, b.race(ctx, warm, cold)
}
