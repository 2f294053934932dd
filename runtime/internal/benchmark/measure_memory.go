package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strconv"
)

// liveMemory gives each turn a process of its own, so that no turn inherits another's heap or mappings.
func liveMemory(ctx context.Context, b *bench) ([]row, error) {
	const what = "Memory (PSS) of an agent that waits on a model"
	some, many := b.size(300, 10), b.size(10_000, 50)
	timing := func(c crowd) func() (trial, error) {
		c.Scratch = b.scratch
		return func() (trial, error) {
			if _, err := proportionalSetSize(); err != nil {
				return nil, skip("it needs Linux's /proc")
			}
			_, err := b.moduleFile(ctx, c.Guest)
			return c.inNewProcess, err
		}
	}
	airlock := ours(fmt.Sprintf("Airlock, %d at once", some), timing(crowd{Guest: airlockGuest, Count: some, HeapProfile: b.heapProfile}))
	// The pool counts every page that an agent could write, so the default admits only about a thousand.
	throng := ours(fmt.Sprintf("Airlock, %d at once in a pool of 128 GiB", many), timing(crowd{Guest: airlockGuest, Count: many, Pool: 128 << 30}))
	extism := peer(fmt.Sprintf("Extism with a timeout, %d at once", some), timing(crowd{Guest: extismGuest, Count: some}))
	return []row{
		{what, airlock, extism, smaller, 30},
		{what, throng, extism, smaller, 30},
	}, b.race(ctx, airlock, throng, extism)
}

// crowdVariable makes this program weigh the crowd that it holds in JSON, and do nothing else.
const crowdVariable = "AIRLOCK_BENCHMARK_CROWD"

func (c crowd) inNewProcess(ctx context.Context) (float64, error) {
	self, err := os.Executable()
	if err != nil {
		return 0, err
	}
	encoded, _ := json.Marshal(c)
	command := exec.CommandContext(ctx, self)
	command.Env = append(os.Environ(), crowdVariable+"="+string(encoded))
	output, err := outputOf(command)
	if err != nil {
		return 0, err
	}
	return strconv.ParseFloat(output, 64)
}

func printWeight(ctx context.Context, encoded string) error {
	var c crowd
	if err := json.Unmarshal([]byte(encoded), &c); err != nil {
		return fmt.Errorf("%s: %w", crowdVariable, err)
	}
	each, err := c.weigh(ctx)
	fmt.Println(each)
	return err
}
