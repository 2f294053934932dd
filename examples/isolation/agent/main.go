// Agent holds the arms of the isolation experiment that are not the built-in research.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/sdk"
)

const (
	parentWindow = 8000
	// helperWindow comes on top of what a helper inherits.
	helperWindow = 4000
)

func init() {
	sdk.Handle(single)
	sdk.HandleEntry("delegator", delegator)
	sdk.HandleEntry("helper", helper)
}

func main() {}

// single is the baseline. Unless it reads in bulk, each file takes a step of its own.
func single(run *sdk.Run, input struct{ Bulk bool }) (abi.Result, error) {
	paths, err := list(run)
	if err != nil {
		return abi.Result{}, err
	}
	c := newConversation(run, parentWindow)
	c.stepwise = !input.Bulk
	for _, path := range paths {
		if err := c.read(path); err != nil {
			return abi.Result{}, err
		}
	}
	return c.finish(len(paths))
}

// delegator gives a helper a "digest" of its history, all of it as a "fork", or "none".
func delegator(run *sdk.Run, input struct{ History string }) (abi.Result, error) {
	paths, err := list(run)
	if err != nil {
		return abi.Result{}, err
	}
	c := newConversation(run, parentWindow)
	c.turns = []string{"Files:\n\n" + strings.Join(paths, "\n")}
	finished := 0
	for _, path := range paths {
		if err := c.step(); err != nil {
			return abi.Result{}, err
		}
		result, err := delegate(c, path, input.History)
		if err != nil {
			return abi.Result{}, err
		}
		if result.OK {
			finished++
		}
		if err := c.add(findings(path, result), result.Evidence); err != nil {
			return abi.Result{}, err
		}
	}
	return c.finish(finished)
}

func delegate(c *conversation, path, history string) (abi.Result, error) {
	task := abi.Task{Agent: "helper", Brief: abi.Brief{Goal: c.run.Brief.Goal}, Fork: history == "fork", Allow: []string{"Read(./" + path + ")"}}
	task.Brief.Input, _ = json.Marshal(path)
	if history == "digest" {
		// A model that cannot summarise costs the helper its digest, and not its file.
		if digest, err := c.run.Digest(c.run.Brief.Goal, c.messages()); err == nil {
			task.Brief.Resources = []abi.Resource{digest}
		} else if !errors.Is(err, abi.AgentFailed) {
			return abi.Result{}, err
		}
	}
	results, err := c.run.Delegate(task)
	if err != nil {
		return abi.Result{}, err
	}
	return results[0], nil
}

func findings(path string, result abi.Result) string {
	if result.Failure != nil {
		return fmt.Sprintf("# The helper for %s failed: %s", path, result.Failure.Reason)
	}
	return fmt.Sprintf("# Findings in %s\n\n%s", path, result.Conclusion)
}

// helper answers from one file. What it inherits takes none of its room for that.
func helper(run *sdk.Run, path string) (abi.Result, error) {
	c := newConversation(run, helperWindow)
	own := len(c.opening)
	if run.Fork != nil {
		c.opening = run.Fork.Messages
	}
	for _, digest := range run.Brief.Resources {
		c.opening = slices.Concat(c.opening, turn(digest.Content))
	}
	if inherited := c.opening[own:]; len(inherited) > 0 {
		tokens, err := run.Count(abi.Chat{Messages: inherited})
		if err != nil {
			return abi.Result{}, err
		}
		c.window += tokens
	}
	if err := c.read(path); err != nil {
		return abi.Result{}, err
	}
	return c.finish(1)
}

func list(run *sdk.Run) (paths []string, _ error) {
	err := pages(run, "Glob", map[string]string{"pattern": "**/*"}, func(page struct{ Files []struct{ Path string } }) error {
		for _, file := range page.Files {
			paths = append(paths, file.Path)
		}
		return nil
	})
	return paths, err
}

// pages calls a tool until it has given all its data.
func pages[T any](run *sdk.Run, tool string, args any, use func(T) error) error {
	for {
		reply, err := run.Tool(tool, args)
		if err != nil {
			return err
		}
		var page T
		if err := json.Unmarshal(reply.Data, &page); err != nil {
			return err
		}
		if err := use(page); err != nil || reply.Next == nil {
			return err
		}
		args = reply.Next
	}
}
