package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host/offline"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/mcpserver"
)

// A servedAgent comes with what its runs may do.
type servedAgent struct {
	choice
	allowed runtime.RunOptions
}

// findAgents returns each agent once, and the grants of them all.
func (f *mcpFlags) findAgents(s *service, args []string) (served []servedAgent, grants []string, err error) {
	var selfNamed []servedAgent
	seen := map[string]bool{}
	for _, argument := range args {
		var o servedAgent
		if o.choice, err = s.choose(argument, f.pull); err != nil {
			return nil, nil, fmt.Errorf("%s: %w", argument, err)
		}
		key := o.found.Name + " " + absolute(o.found.Path)
		if seen[key] {
			continue
		}
		if o.allowed, err = s.allowed(o.choice, f.grants); err != nil {
			return nil, nil, err
		}
		seen[key], grants = true, slices.Concat(grants, o.allowed.Allow, o.allowed.Ask, o.allowed.PassOn)
		// Of two with one name the first keeps it, and a file can call itself anything.
		if o.found.Origin.NamesItself() {
			selfNamed = append(selfNamed, o)
		} else {
			served = append(served, o)
		}
	}
	return append(served, selfNamed...), grants, nil
}

func (f *mcpFlags) toolFor(s *service, o servedAgent) (mcpserver.Agent, error) {
	agent := mcpserver.Agent{
		Manifest: o.source.Manifest, Run: o.allowed,
		Load: func(ctx context.Context) (abi.Agent, error) { return s.loader.Load(ctx, o.found) },
	}
	if !o.found.Origin.NamesItself() {
		agent.Manifest.Name = o.found.Name
	}
	agent.Run.Limits = f.options.Limits.Or(o.found.Policy.Limits.Limits).Or(s.settings.Limits.Limits)
	agent.Run.Task, agent.Run.Workspace, agent.Run.Note = f.task, workspaceName(s.workspace), s.noteOf(o.found, f.flags, false)
	if err := o.checkModel(s.options); err != nil {
		return agent, err
	}
	// The agent's input is for each call to get right, so any goal will do.
	_, err := s.loader.Runtime.Check(abi.Agent{Manifest: agent.Manifest}, abi.Brief{Goal: "?"}, agent.Run)
	if errors.Is(err, runtime.ErrUnpriced) {
		err = s.explainUnpriced(s.options)
	}
	return agent, err
}

// checkModel refuses to send an agent's work to another model than the settings name for it.
// The agents of a server share a default model, and only a Markdown agent can ask for another.
func (o servedAgent) checkModel(options runtime.Options) error {
	model := options.Model
	if own := options.Aliases[o.aliasInUse()]; own != nil && o.source.Markdown != nil {
		model = own
	} else if own != nil && own.Name() != model.Name() {
		return fmt.Errorf("the settings give %s the model %q, and the other agents do not have it: serve it alone, or give --model", o.found.Name, own.Name())
	}
	if model.Name() == offline.Name {
		return o.refuseOffline()
	}
	return nil
}
