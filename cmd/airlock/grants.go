package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/cmd/airlock/internal/catalog"
	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/cmd/airlock/internal/settings"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/memory"
	"github.com/airlock/airlock/host/web"
	"github.com/airlock/airlock/runtime"
)

var readingTools = []string{"Read", "Grep", "Glob"}

type grantFlags struct {
	// workspace is a name on workers, and takes the place of dir.
	dir, workspace     string
	allow, ask, passOn []string
	shellFlags
}

// shellFlags say what commands get of the host.
type shellFlags struct{ mounts, env []string }

func (f *grantFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.dir, "dir", "", "make `PATH` the workspace, and grant Read, Grep and Glob in it")
	flags.StringArrayVar(&f.allow, "allow", nil, "add a `GRANT`, such as 'Edit(src/**)', 'Bash(go test:*)' or 'Agent(reader)'")
	flags.StringArrayVar(&f.ask, "ask", nil, "add a `GRANT` that needs your approval for each use")
	flags.StringArrayVar(&f.passOn, "pass-on", nil, "add a `GRANT` that the agent may give to children but not use")
	f.shellFlags.register(flags)
}

func (f *shellFlags) register(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.mounts, "mount", nil, "show the folder `PATH` to commands, read-only")
	flags.StringArrayVar(&f.env, "env", nil, "pass the variable `NAME` to commands")
}

// allowed gathers the run's grants, and says what the agent asks for beyond them.
func (o *outfit) allowed(c choice, given grantFlags) (runtime.RunOptions, error) {
	policy := c.found.Policy
	allowed := runtime.RunOptions{
		Allow: slices.Concat(policy.Tools, given.allow), Ask: slices.Concat(policy.Ask, given.ask), PassOn: given.passOn,
	}
	// --dir is also the only way to name a workspace, so it must not undo what the settings narrow.
	narrowed := slices.ContainsFunc(slices.Concat(policy.Tools, policy.Ask), func(grant string) bool {
		tool, _, scoped := strings.Cut(grant, "(")
		return scoped && slices.Contains(readingTools, tool)
	})
	for _, tool := range readingTools {
		if given.dir+given.workspace != "" && !narrowed && !slices.Contains(allowed.Ask, tool) {
			allowed.Allow = append(allowed.Allow, tool)
		}
	}
	// The orchestrator may choose any agent, unless the user has.
	isAgentGrant := func(grant string) bool { return strings.HasPrefix(grant+"(", host.AgentGrant+"(") }
	if c.isOrchestrator() && !slices.ContainsFunc(slices.Concat(allowed.Allow, allowed.Ask), isAgentGrant) {
		allowed.Allow = append(allowed.Allow, host.AgentGrant)
	}
	// The children of Airlock's own modules come with them.
	for _, grant := range c.source.Manifest.Tools {
		if c.found.Origin == catalog.BuiltIn && strings.HasPrefix(grant, host.AgentGrant+"(") {
			allowed.Allow = append(allowed.Allow, grant)
		}
	}
	granted, err := grantsOf(allowed)
	if err != nil {
		return allowed, err
	}
	for _, grant := range granted {
		if err := o.checkPattern(c, grant); err != nil {
			return allowed, fmt.Errorf("the grant %q %w", grant, err)
		}
	}
	if err := checkAsks(allowed); err != nil {
		return allowed, err
	}
	if c.found.Origin != catalog.BuiltIn || c.source.Markdown != nil {
		o.noteMissing(c, host.Grants{granted})
	}
	return allowed, nil
}

func checkAsks(allowed runtime.RunOptions) error {
	free, _ := host.ParseGrants(slices.Concat(allowed.Allow, allowed.PassOn))
	asked, _ := host.ParseGrants(allowed.Ask)
	for _, grant := range asked {
		if (host.Grants{free}).Scope(grant.Tool).Allows(func(pattern string) bool { return pattern == grant.Pattern }) {
			return fmt.Errorf("--ask %q would never ask, since another grant allows it: give that one a narrower pattern", grant)
		}
	}
	return nil
}

func grantsOf(allowed runtime.RunOptions) ([]host.Grant, error) {
	return host.ParseGrants(slices.Concat(allowed.Allow, allowed.Ask, allowed.PassOn))
}

// checkPattern catches a mistake that would show only if the agent came to need the grant.
func (o *outfit) checkPattern(c choice, grant host.Grant) error {
	switch name := grant.Pattern; {
	case name == "":
	case grant.Tool == "WebFetch":
		if err := web.CheckPattern(name); err != nil {
			return fmt.Errorf("cannot be used: %w", err)
		}
	case grant.Tool == memory.ReadTool || grant.Tool == memory.WriteTool:
		if err := memory.CheckPattern(name); err != nil {
			return fmt.Errorf("cannot be used: %w", err)
		}
	case grant.Tool == host.AgentGrant && name != "*" && o.cluster == nil && o.catalog.Named(name) == nil:
		own := c.source.Manifest
		if name != own.Name && !slices.ContainsFunc(own.Entries, func(e abi.Manifest) bool { return e.Name == name }) {
			return fmt.Errorf("names no agent: there are %s", o.catalog.Names())
		}
	}
	return nil
}

func (o *outfit) noteMissing(c choice, granted host.Grants) {
	flags, unknown := flagsFor(c.source, granted, o.settings)
	if flags != "" {
		o.notice("%s asks for more than it is granted, and runs with less. To grant the rest, add: %s", c.found.Name, flags)
	}
	if len(unknown) > 0 {
		o.notice("%s asks for tools that do not exist here: %s.", c.found.Name, strings.Join(unknown, ", "))
	}
}

// noteUnasked names the tools that flags grant in vain, since the agent would neither use them nor pass them on.
func (o *outfit) noteUnasked(c choice, given grantFlags) {
	all := host.Grants{{{Tool: "*"}}}
	use, passOn, err := host.NarrowTo(c.source.Manifest, all, all)
	if err != nil {
		return // The run will report it.
	}
	var unasked []string
	granted, _ := host.ParseGrants(slices.Concat(given.allow, given.ask, given.passOn))
	for _, grant := range granted {
		tool := grant.Tool
		// These can stand for many tools, of which the agent may want some.
		if tool == "*" || strings.HasPrefix(tool, "mcp__") {
			continue
		}
		if use.Scope(tool).Empty() && passOn.Scope(tool).Empty() && !slices.Contains(unasked, tool) {
			unasked = append(unasked, tool)
		}
	}
	if len(unasked) > 0 {
		o.notice("%s gets only what it asks for, so granting %s has no effect.", c.found.Name, strings.Join(unasked, ", "))
	}
}

// flagsFor returns the flags that would grant what an agent asks for and lacks,
// and the names of the tools that no flag could grant.
func flagsFor(source *catalog.Source, granted host.Grants, s settings.Settings) (_ string, unknown []string) {
	var flags []string
	disallowed, _, _ := host.NarrowTo(abi.Manifest{DisallowedTools: source.Manifest.DisallowedTools}, host.Grants{{{Tool: "*"}}}, nil)
	for _, asked := range source.Tools {
		tool, _, scoped := strings.Cut(asked, "(")
		flag := "--allow " + display.ShellWord(asked)
		if slices.Contains(readingTools, tool) && !scoped {
			flag = "--dir ."
		}
		switch _, exists := catalog.PowerOf(tool, s); {
		case tool == "*" || disallowed.Scope(tool).Empty():
		case !exists:
			unknown = append(unknown, asked)
		case !covers(granted.Scope(tool), asked) && !slices.Contains(flags, flag):
			flags = append(flags, flag)
		}
	}
	return strings.Join(flags, " "), unknown
}

// covers takes any grant for enough where an agent asks for the whole tool.
func covers(granted host.Scope, asked string) bool {
	grants, _ := host.ParseGrants([]string{asked})
	return !slices.ContainsFunc(grants, func(grant host.Grant) bool {
		return !granted.Allows(func(pattern string) bool { return grant.Pattern == "" || pattern == grant.Pattern })
	})
}
