package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"
)

// memoryRounds is the most that memory gets, since its turns are long and differ little.
const memoryRounds = 3

// liveMemory gives each turn a process of its own, so that no turn inherits another's heap or mappings.
func liveMemory(ctx context.Context, b *bench) ([]row, error) {
	b.rounds, b.noWarmUp = min(b.rounds, memoryRounds), true
	peaks := map[*contender][]float64{}
	weighing := func(name string, c crowd) *contender {
		c.Scratch, c.Pause = b.scratch, time.Duration(b.size(2500, 10))*time.Millisecond
		side := &contender{name: fmt.Sprintf(name, c.Count), peer: c.Guest == extismGuest}
		side.prepare = func() (trial, error) {
			if _, err := proportionalSetSize(); err != nil {
				return nil, skip("it needs Linux's /proc")
			}
			// Loading here fills the caches, so that no weighed process compiles.
			_, err := c.load(ctx, b, nil)
			return func(ctx context.Context) (float64, error) {
				each, err := c.inNewProcess(ctx)
				peaks[side] = append(peaks[side], each.Peak)
				return each.Settled, err
			}, err
		}
		return side
	}
	atPeak := func(c *contender) *contender {
		return &contender{name: c.name, skipped: c.skipped, figures: peaks[c]}
	}
	some, many := b.size(300, 10), b.size(10_000, 50)
	airlock := weighing("Airlock, %d at once", crowd{Guest: airlockGuest, Count: some, HeapProfile: b.heapProfile})
	// The pool counts every page that an agent could write, so the default admits only about a thousand.
	throng := weighing("Airlock, %d at once, pool raised to 128 GiB", crowd{Guest: airlockGuest, Count: many, Pool: 128 << 30})
	extism := weighing("Extism with a timeout, %d at once", crowd{Guest: extismGuest, Count: some})
	err := b.race(ctx, airlock, throng, extism)
	const settled, peak = "Memory (PSS) of an agent that has waited some seconds on a model", "The same, at its peak while they start"
	return []row{
		{settled, airlock, extism, smaller, 30},
		{settled, throng, extism, smaller, 30},
		{peak, atPeak(airlock), atPeak(extism), smaller, 0},
		{peak, atPeak(throng), atPeak(extism), smaller, 0},
	}, err
}

// crowdVariable makes this program weigh the crowd that it holds in JSON, and do nothing else.
const crowdVariable = "AIRLOCK_BENCHMARK_CROWD"

func (c crowd) inNewProcess(ctx context.Context) (each weight, _ error) {
	self, err := os.Executable()
	if err != nil {
		return each, err
	}
	encoded, _ := json.Marshal(c)
	command := exec.CommandContext(ctx, self)
	command.Env = append(os.Environ(), crowdVariable+"="+string(encoded))
	output, err := outputOf(command)
	if err == nil {
		err = json.Unmarshal([]byte(output), &each)
	}
	return each, err
}

func printWeight(ctx context.Context, encoded string) error {
	var c crowd
	if err := json.Unmarshal([]byte(encoded), &c); err != nil {
		return fmt.Errorf("%s: %w", crowdVariable, err)
	}
	each, err := c.weigh(ctx)
	return errors.Join(err, json.NewEncoder(os.Stdout).Encode(each))
}
