package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
)

// An arm is one way to answer the questions. docs/isolation.md describes each.
type arm struct {
	name, title  string
	agent, input string
	// window bounds the root, and so every agent below it.
	window int64
}

// baseline is the arm with which the others are compared.
const baseline = "single"

var arms = []arm{
	{baseline, "One agent, a file a step", "single", `{}`, 8000},
	{"readers", "Readers at 4,000", "research", `{"reader_window":4000,"oversize":"parts"}`, 8000},
	{"fail", "Readers at 1,200 that fail", "research", `{"reader_window":1200,"oversize":"fail"}`, 8000},
	{"truncate", "Readers at 1,200 that cut", "research", `{"reader_window":1200,"oversize":"truncate"}`, 8000},
	{"parts", "Readers at 1,200, in parts", "research", `{"reader_window":1200,"oversize":"parts"}`, 8000},
	// These parents keep to 8,000 themselves, and leave room for a child to hold all of that and a file.
	{"brief", "Helpers with a brief", "delegator", `{"history":"none"}`, 12000},
	{"digest", "Helpers with a digest", "delegator", `{"history":"digest"}`, 12000},
	{"fork", "Helpers with the full history", "delegator", `{"history":"fork"}`, 12000},
	{"bulk", "One agent, a window a step", "single", `{"bulk":true}`, 8000},
}

func armNames() (names []string) {
	for _, a := range arms {
		names = append(names, a.name)
	}
	return names
}

func armNamed(name string) (arm, error) {
	if at := slices.Index(armNames(), name); at >= 0 {
		return arms[at], nil
	}
	return arm{}, fmt.Errorf("there is no arm %q: choose from %s", name, strings.Join(armNames(), ", "))
}

// options allow the same to all arms, and each agent's manifest narrows that.
func (a arm) options() runtime.RunOptions {
	return runtime.RunOptions{
		Allow:  []string{"Glob", "Grep", "Read", "Fork", "Agent(reader)", "Agent(helper)", "Agent(summarizer)"},
		Limits: abi.Limits{Window: a.window, Timeout: armTimeout},
	}
}
