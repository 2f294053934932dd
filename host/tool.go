package host

import (
	"context"
	"encoding/json"

	"github.com/airlock/airlock/abi"
)

// A Tool is something that a guest can use when it holds a grant of the same
// name. It runs on the host, is called from many goroutines, and must return
// soon after its context ends.
type Tool interface {
	Spec() ToolSpec
	// Call runs the tool. The guest sees an error's text, with the code of an
	// [abi.Error] or else tool_failed. A call that is [abi.Denied] must have
	// changed nothing: it may be made again once the operator has approved it.
	Call(ctx context.Context, call Call) (Output, error)
}

// A Versioner is a tool that can tell whether what it reads has changed. The
// runtime asks it about the resources that a brief names.
type Versioner interface {
	// Version returns the SHA-256 of what is named, in hex. Its error is
	// [abi.NotFound] for what does not exist, and [abi.Denied] outside the call's scope.
	Version(ctx context.Context, call Call, name string) (string, error)
}

// A Recaller is a tool that adds to the brief of each agent that holds its grant.
type Recaller interface {
	// Recall returns what is relevant to the brief. count gives a text's tokens, and
	// window is the agent's. An error ends the agent's run.
	Recall(ctx context.Context, call Call, brief abi.Brief, window int64, count func(string) int64) ([]abi.Recollection, error)
}

// ToolSpec describes a tool.
type ToolSpec struct {
	abi.ToolDef
	// ReadOnly promises that a call changes nothing, so repeating it is safe.
	ReadOnly bool
	// Scoped promises that the tool checks [Call.Scope]. Without it, a grant
	// with a pattern, such as "weather(Oslo)", does not reach the tool at all.
	Scoped bool
}

// A Call is one use of a tool. Only Args comes from the guest.
type Call struct {
	// Args is a JSON object.
	Args  json.RawMessage
	Scope Scope
	// Grants is all that the agent may use, for a tool whose reach depends on
	// other grants, as a shell's does on those for files.
	Grants Grants

	Tenant string
	Task   string
	Run    string
	// Workspace is the name that the run was given, for a tool that serves several.
	Workspace string
	// Path is the agent's place in the run: "0" for the root, and "0.2" for its second child.
	Path string
	// Agent is the agent's name, which it may have chosen itself. AgentID is the
	// same in each run of that agent, and no other agent can take it.
	Agent, AgentID string
	// Key is the same for every attempt at this call, and for no other call.
	Key string

	// Meter charges the guest's fuel for work that grows with the input: about
	// one unit for each byte handled. On an error, the tool must stop and return it.
	Meter func(units int64) error
	// Embed returns a vector for each text, charged to the agent's budget. It is nil
	// if the runtime has no [Embedder], or the agent may make no model call. An overrun
	// ends the run whatever the tool does.
	Embed func(texts ...string) (Embedding, error)
}

// Output is what a tool returns.
type Output struct {
	abi.ToolReply
	// Sources are the passages that the guest was shown, against which its
	// evidence is checked. They must hold no text that an agent of this run wrote.
	Sources []Source
	// Denials are the parts of a call that were refused, while the rest went ahead.
	Denials []abi.Denial
}

// A Source is a passage of a named document.
type Source struct {
	Name string `json:"name"`
	// Line is the number of the passage's first line, or 0 if lines do not apply.
	Line int    `json:"line,omitempty"`
	Text string `json:"text"`
}
