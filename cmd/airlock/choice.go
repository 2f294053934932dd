package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/airlock/airlock/cmd/airlock/internal/catalog"
)

// A choice is an agent that the user has named.
type choice struct {
	found  *catalog.Entry
	source *catalog.Source
}

func (o *outfit) choose(argument string, pull pullFlags) (c choice, err error) {
	if c.found, err = o.catalog.Find(argument); err != nil {
		return c, err
	}
	o.pullAs(c.found, pull.demand(), pull.plainHTTP)
	if c.source, err = c.found.Source(); err != nil {
		return c, err
	}
	for _, warning := range c.found.Warnings() {
		o.notice("%s: %s", c.found.Name, warning)
	}
	return c, nil
}

func (c choice) isOrchestrator() bool {
	return c.found.Origin == catalog.BuiltIn && c.found.Name == "orchestrator"
}

// callsTools is true of the agents that run on the tool loop.
func (c choice) callsTools() bool { return c.source.Markdown != nil || c.isOrchestrator() }

// modelAlias is the model that the agent's own file asks for, if any.
func (c choice) modelAlias() string {
	if c.source.Markdown == nil {
		return ""
	}
	return c.source.Markdown.Model
}

// aliasInUse is the alias by which a Markdown agent asks for its model.
func (c choice) aliasInUse() string {
	return strings.ToLower(cmp.Or(c.found.Policy.Model, c.modelAlias()))
}

// refuseOffline returns nil if the offline model will do.
func (c choice) refuseOffline() error {
	if !c.callsTools() {
		return nil
	}
	kind := "a Markdown agent, which"
	if c.isOrchestrator() {
		kind = "an agent that"
	}
	return fmt.Errorf("%s is %s needs a tool-calling model: %s", c.source.Manifest.Name, kind, howToSetModel)
}
