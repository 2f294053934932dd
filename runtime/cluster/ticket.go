package cluster

import (
	"fmt"

	"github.com/airlock/airlock/internal/lineage"
	"github.com/airlock/airlock/runtime"
)

// A ticket names one instance in one attempt. It is all that Temporal is told.
type ticket struct {
	Tenant    string `json:"tenant,omitempty"`
	Workspace string `json:"workspace,omitempty"`
	Run       string `json:"run"`
	Attempt   int    `json:"attempt,omitempty"`
	Path      string `json:"path"`
}

func ticketOf(spec runtime.Spec) ticket {
	return ticket{Tenant: spec.Tenant, Workspace: spec.Workspace, Run: spec.Run, Attempt: spec.Attempt, Path: spec.Path}
}

// key begins with the childPrefix of the instance's parent, and of no other.
func (t ticket) key() string {
	parent := t
	parent.Path = lineage.Parent(t.Path)
	return parent.childPrefix() + t.Path
}

func (t ticket) childPrefix() string { return fmt.Sprintf("%s@%d/%s/", t.Run, t.Attempt, t.Path) }
