// Package testcase reads the cases in a project's tests folder, plays the world
// that each describes to an agent, and judges the result. The project may be a
// stranger's, so nothing here writes, runs a command, or reads outside it.
package testcase

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/internal/textfile"
)

// A Case is a JSON file, a recorded run, or one of each under the same name.
type Case struct {
	Name string `json:"-"`
	// Recording is the path of an exported run within the project.
	Recording string `json:"-"`

	Description string `json:"description"`
	Expect      Expect `json:"expect"`

	Brief abi.Brief `json:"brief"`
	// Entry picks another of the module's agents.
	Entry  string     `json:"entry"`
	Limits abi.Limits `json:"limits"`
	// Replies is nil for the offline model.
	Replies []Reply                 `json:"replies"`
	Tools   map[string][]ToolOutput `json:"tools"`
	Answers []string                `json:"answers"`
	// Dir is a folder of the project that the agent may read.
	Dir string `json:"dir"`
	// Allow holds only grants to delegate.
	Allow []string `json:"allow"`
}

var readingTools = []string{"Read", "Grep", "Glob"}

func (c *Case) parse(data []byte) error {
	text, err := textfile.Decode(data)
	if err != nil {
		return err
	}
	if err := abi.Decode([]byte(text), c); err != nil {
		return err
	}
	if err := refuseRepeats(json.NewDecoder(bytes.NewBufferString(text))); err != nil {
		return err
	}
	if err := c.Expect.validate(); err != nil {
		return fmt.Errorf("expect: %w", err)
	}
	if c.Recording == "" {
		return c.validate()
	}
	if !reflect.DeepEqual(*c, Case{Name: c.Name, Recording: c.Recording, Description: c.Description, Expect: c.Expect}) {
		return fmt.Errorf("it goes with %s, so it can have only description and expect: rename it to make it a case of its own", c.Recording)
	}
	return nil
}

// refuseRepeats finds a key that comes twice in valid JSON, of which decoding would drop the first.
func refuseRepeats(d *json.Decoder) error {
	d.UseNumber()
	opening, err := d.Token()
	if _, nests := opening.(json.Delim); !nests {
		return err
	}
	for seen := map[json.Token]bool{}; d.More(); {
		if opening == json.Delim('{') {
			key, _ := d.Token()
			if seen[key] {
				return fmt.Errorf("the field %.40q comes twice", key)
			}
			seen[key] = true
		}
		if err := refuseRepeats(d); err != nil {
			return err
		}
	}
	_, err = d.Token()
	return err
}

func (c *Case) validate() error {
	if c.Brief.Goal == "" && len(c.Brief.Input) == 0 {
		return errors.New("brief needs a goal or an input")
	}
	for i, reply := range c.Replies {
		if err := reply.validate(); err != nil {
			return fmt.Errorf("reply %d: %w", i+1, err)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.Tools)) {
		switch {
		case !host.ValidName(name) || name == host.AgentGrant || name == host.ForkGrant:
			return fmt.Errorf("tools: %.40q cannot be a tool's name", name)
		case c.Dir != "" && slices.Contains(readingTools, name):
			return fmt.Errorf("tools: dir provides %s already", name)
		case slices.ContainsFunc(c.Tools[name], ToolOutput.failsAndAnswers):
			return fmt.Errorf("tools: an output of %s has both an error and text or data", name)
		}
	}
	grants, err := host.ParseGrants(c.Allow)
	if err != nil {
		return fmt.Errorf("allow: %w", err)
	}
	for _, grant := range grants {
		if grant.Tool != host.AgentGrant && grant.Tool != host.ForkGrant {
			return fmt.Errorf("allow: a case cannot grant %.80q, only Agent and Fork. Give a tool's outputs under tools, or files to read under dir", grant)
		}
	}
	return nil
}
