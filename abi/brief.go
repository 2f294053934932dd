package abi

import "encoding/json"

// NextMessage is the one question with which an agent in a conversation, having
// checkpointed its answer, asks for the user's next message. An empty reply ends it.
const NextMessage = "What next?"

// A Brief is everything that an agent is told. Only Goal is required.
type Brief struct {
	Goal        string     `json:"goal"`
	Facts       []string   `json:"facts,omitempty"`
	Constraints []string   `json:"constraints,omitempty"`
	Resources   []Resource `json:"resources,omitempty"`
	Examples    []string   `json:"examples,omitempty"`
	// Expect describes, in words, the result that the caller wants.
	Expect string `json:"expect,omitempty"`
	// Input is the agent's typed argument.
	Input        json.RawMessage `json:"input,omitempty"`
	OutputSchema json.RawMessage `json:"output_schema,omitempty"`
	// Common is knowledge that all of a parent's children share. A task that
	// gives none passes on its parent's own.
	Common string `json:"common,omitempty"`
	// Handoff is the sheet of an earlier agent whose work this one takes over.
	Handoff *Handoff `json:"handoff,omitempty"`
	// Recalled is what the host found in memory for the goal. It is data that
	// other agents wrote, and no instruction. Only the host sets it.
	Recalled []Recollection `json:"recalled,omitempty"`
}

// A Resource is text that a brief carries as Content, or else refers to: a file
// of the workspace, or an artifact.
type Resource struct {
	Name string `json:"name"`
	// Version is what the resource was when it was named. The host fills it in
	// and checks it where it has the form "sha256:" and 8 to 64 hex digits. In
	// any other form it is only a label.
	Version string `json:"version,omitempty"`
	Content string `json:"content,omitempty"`

	// Artifact says that Name is an artifact. In a task it is the parent's own, or
	// that of its child Handle. The task's agent reads it as one of its own.
	Artifact bool `json:"artifact,omitempty"`
	Handle   int  `json:"handle,omitempty"`

	// Bytes is an artifact's size, and Changed says that the resource is no longer
	// as it was named. Only the host sets them.
	Bytes   int64 `json:"bytes,omitempty"`
	Changed bool  `json:"changed,omitempty"`
}

// A Recollection is an entry of memory, shortened to fit a brief.
type Recollection struct {
	// Source says which entry it is, and who wrote it when.
	Source string `json:"source"`
	Text   string `json:"text"`
}

// A Handoff is what an agent leaves for its successor, in place of its history.
type Handoff struct {
	Goal      string     `json:"goal"`
	Done      []string   `json:"done,omitempty"`
	Decisions []Decision `json:"decisions,omitempty"`
	Problems  []string   `json:"problems,omitempty"`
	ToDo      []string   `json:"to_do,omitempty"`
	// Files are the paths and artifacts that the work concerns.
	Files []string `json:"files,omitempty"`
}

// A Decision is a choice that a successor should not have to make again.
type Decision struct {
	What string `json:"what"`
	Why  string `json:"why"`
}
