package runtime

import (
	"context"
	"encoding/json"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/internal/budget"
)

// A Launcher runs one instance to its end, in this process or another. An
// error means that it could not be started.
//
// When the instance has a question, the launcher calls ask with its report so
// far. If ask is nil or gives no answers, the instance ends as needs_input.
type Launcher interface {
	Launch(ctx context.Context, spec Spec, ask func(context.Context, Report) ([]string, error)) (Report, error)
}

// A Spec is all that is needed to start an instance. It is plain data, of
// digests and names, and is trusted: it carries authority.
type Spec struct {
	Run string `json:"run"`
	// Path is "0" for the root, and "0.2" for its second child.
	Path   string `json:"path"`
	Tenant string `json:"tenant,omitempty"`
	Task   string `json:"task,omitempty"`
	// Workspace is a name, and never a path.
	Workspace string `json:"workspace,omitempty"`
	// Account is the ledger account above the instance's own.
	Account string    `json:"account,omitempty"`
	Agent   abi.Agent `json:"agent"`
	Brief   abi.Brief `json:"brief"`
	// Artifacts are those that the brief names.
	Artifacts []abi.Artifact `json:"artifacts,omitempty"`
	// Fork is the parent's last model call, and Echoes are what its server needs
	// to see again with it, by the id of a message's first tool call.
	Fork   *abi.Chat                  `json:"fork,omitempty"`
	Echoes map[string]json.RawMessage `json:"echoes,omitempty"`
	// Use, PassOn and Limits are the caller's. The agent's manifest narrows them.
	Use    host.Grants `json:"use"`
	PassOn host.Grants `json:"pass_on"`
	Limits abi.Limits  `json:"limits"`
	Seed   [32]byte    `json:"seed"`

	// Attempt counts the times that the run has been resumed. What failed or was
	// cut short in an attempt before Redo runs again.
	Attempt int `json:"attempt,omitempty"`
	Redo    int `json:"redo,omitempty"`
	// Takeover is above 0 where the instance may have begun elsewhere in this attempt, in a
	// process that can write no more. It then goes on from its journal, and launches those of
	// its children again whose results it has not seen. It must rise each time.
	Takeover int `json:"takeover,omitempty"`
	// Work names a child's task, by which a later attempt knows it again.
	Work string `json:"work,omitempty"`
	// Kin marks the ancestors whose own code the agent is: the same agent, or an entry of its module.
	Kin []string `json:"kin,omitempty"`
	// Note is the root's [RunOptions.Note].
	Note json.RawMessage `json:"note,omitempty"`
}

// A Report is what an instance leaves for its parent's host.
type Report struct {
	// Result lists its artifacts with their content.
	Result abi.Result  `json:"result"`
	Log    abi.LogPage `json:"log,omitzero"`
	// Sources are what its subtree read. They serve to check the parent's
	// evidence, and the parent itself never sees them.
	Sources []host.Source `json:"sources,omitempty"`
	// Asks counts the instance's ask requests so far.
	Asks int `json:"asks,omitempty"`
}

func (s Spec) account() string { return s.Run + "/" + s.Path }

// bare is what is worth keeping of a child that has ended.
func (s Spec) bare() Spec {
	return Spec{Run: s.Run, Path: s.Path, Account: s.Account, Attempt: s.Attempt, Work: s.Work}
}

func (s Spec) effectiveLimits() abi.Limits {
	limits := withDefaults(s.Limits).Lower(s.Agent.Manifest.Limits)
	limits.Memory, limits.Timeout = min(max(limits.Memory, 0), budget.MaxMemory), max(limits.Timeout, 0)
	return limits
}
