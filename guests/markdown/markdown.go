// Package markdown reads agents in Claude Code's format: front matter, and then
// instructions. They run in the sandbox on the built-in module's tool loop:
//
//	definition, err := markdown.Parse("reviewer.md", data)
//	module, err := airlock.Load(ctx, builtin.Module())
//	result, err := airlock.Run(ctx, definition.Agent(module), brief, options)
//
// A file is untrusted. It can ask for tools and lower limits, and nothing in it
// runs on the host.
package markdown

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/internal/loopconfig"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/internal/textfile"
)

// MaxSize is the size of the largest file that [Parse] reads, in bytes.
const MaxSize = 1 << 20

// A Definition is what a file says.
type Definition struct {
	Manifest abi.Manifest
	// Tools is the file's own list, with names that can be no tool's. It is nil
	// if the file asks for whatever it is granted.
	Tools []string
	// Model is an alias, which the operator may have mapped.
	Model        string
	MaxTurns     int
	Instructions string
	// Warnings say what in the file takes no effect, or had to be interpreted.
	// Show them to the user.
	Warnings []string
}

// Parse reads an agent's file. Its path serves in messages, and as the name of
// an agent that has none. An error is an [*abi.Failure] with the reason invalid_module.
func Parse(path string, data []byte) (Definition, error) {
	definition, err := parse(path, data)
	if err != nil {
		return Definition{}, abi.Failf(abi.InvalidModule, "%s: %v", path, err)
	}
	return definition, nil
}

func parse(path string, data []byte) (d Definition, err error) {
	if len(data) > MaxSize {
		return d, fmt.Errorf("an agent's file may have at most %s", abi.Size(MaxSize))
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return d, err
	}
	fields, body, err := splitFrontMatter(text)
	if err != nil {
		return d, err
	}
	d.Instructions = strings.TrimSpace(body)
	seen := map[key]int{}
	for _, f := range fields {
		if first := seen[f.key]; first != 0 && !f.key.mayRepeat() {
			return d, fmt.Errorf("line %d: %.40s repeats what line %d sets", f.line, f.name, first)
		}
		seen[f.key] = f.line
		if err := d.set(f); err != nil {
			return d, fmt.Errorf("line %d: %.40s: %w", f.line, f.name, err)
		}
	}
	d.settleName(strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)))
	return d, d.settleTools()
}

func (d *Definition) warnf(format string, args ...any) {
	const most = 50
	if len(d.Warnings) < most {
		d.Warnings = append(d.Warnings, fmt.Sprintf(format, args...))
	} else {
		d.Warnings[most-1] = "there are more warnings than are shown"
	}
}

func (d *Definition) settleName(fileName string) {
	given := d.Manifest.Name
	if host.ValidName(given) {
		return
	}
	words := strings.FieldsFunc(strings.ToLower(cmp.Or(given, fileName)), func(r rune) bool { return !host.ValidName(string(r)) })
	if d.Manifest.Name = strings.Join(words, "-"); !host.ValidName(d.Manifest.Name) {
		d.Manifest.Name = "agent"
	}
	if given != "" {
		d.warnf("the name %.60q cannot stand in a grant, so the agent is called %s", given, d.Manifest.Name)
	}
}

// Agent returns the agent, given any agent of the loaded built-in module.
func (d Definition) Agent(builtin abi.Agent) abi.Agent {
	config, _ := json.Marshal(loopconfig.Config{
		Instructions: d.Instructions, Model: d.Model, MaxTurns: d.MaxTurns, OutputSchema: d.Manifest.OutputSchema,
		NeverAsks: slices.ContainsFunc(d.Manifest.DisallowedTools, func(tool string) bool {
			return tool == everything || strings.EqualFold(tool, loopconfig.AskTool) || strings.EqualFold(tool, "AskUserQuestion")
		}),
	})
	return abi.Agent{Module: builtin.Module, Entry: loopconfig.Entry, Config: config, Manifest: d.Manifest}
}
