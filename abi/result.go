package abi

import "encoding/json"

// Status says how a run ended.
type Status string

// Finding nothing (Empty) is a success, and not the same as Failed.
const (
	Done       Status = "done"
	Empty      Status = "empty"
	NeedsInput Status = "needs_input"
	Failed     Status = "failed"
)

// A Result is all that a caller gets back from an agent.
//
// The guest gives the content, from Conclusion to Handoff. The host writes the rest
// and each Evidence.Verified, whatever the guest sent. A guest may choose the status
// Done, Empty or Failed, and its failures always have the reason AgentFailed.
type Result struct {
	RunID  string `json:"run_id,omitempty"`
	Agent  string `json:"agent,omitempty"`
	Model  string `json:"model,omitempty"`
	OK     bool   `json:"ok"`
	Status Status `json:"status,omitempty"`
	// Handle is the number by which a child's parent knows it, from 1.
	Handle int `json:"handle,omitempty"`

	Conclusion string          `json:"conclusion"`
	Output     json.RawMessage `json:"output,omitempty"`
	// Confidence runs from 0 to 1. Zero means that the agent gave none.
	Confidence    float64    `json:"confidence,omitempty"`
	Evidence      []Evidence `json:"evidence,omitzero"`
	Assumptions   []string   `json:"assumptions,omitzero"`
	Uncertainties []string   `json:"uncertainties,omitzero"`
	Questions     []string   `json:"questions,omitzero"`
	// Truncated says that the result rests on input or output that was cut.
	Truncated bool     `json:"truncated"`
	Handoff   *Handoff `json:"handoff,omitempty"`

	// Artifacts are the bulk that the agent saved.
	Artifacts []Artifact `json:"artifacts,omitempty"`
	// ProcessLeaked says that the content repeats a long stretch of a tool's output.
	ProcessLeaked bool `json:"process_leaked,omitempty"`
	// ChangedResources names those of the brief that were no longer as it named them.
	ChangedResources []string `json:"changed_resources,omitempty"`
	// Interrupted lists, for a run that was resumed, the calls that may or may not have taken effect.
	Interrupted []Interruption `json:"interrupted,omitempty"`
	// Denials are what the agent and its descendants tried, and were refused.
	Denials []Denial `json:"denials,omitempty"`
	Failure *Failure `json:"failure,omitempty"`
	Usage   Usage    `json:"usage"`
}

// Evidence is a quotation that supports a conclusion.
type Evidence struct {
	Source string `json:"source"`
	Line   int    `json:"line,omitempty"`
	Quote  string `json:"quote"`
	// Verified says that the host found Quote in Source, as this agent or one
	// of its descendants read it. The host then sets Line too, and spells
	// Source as the tool did.
	Verified bool `json:"verified"`
}

// An Artifact is named text that is too long for a result.
type Artifact struct {
	Name  string `json:"name"`
	Bytes int64  `json:"bytes"`
	// Content is set for the operator. A parent reads it page by page instead.
	Content string `json:"content,omitempty"`
}

// An Interruption is a call of a tool with side effects, during which a run stopped.
type Interruption struct {
	// Path is that of the agent that made it.
	Path string `json:"path"`
	Tool string `json:"tool"`
	// Args is the start of its arguments.
	Args string `json:"args"`
}

// Usage is an agent's bill. Sums include its descendants; peaks are its own.
type Usage struct {
	TotalTokens      int64   `json:"total_tokens"`
	PromptTokens     int64   `json:"prompt_tokens"`
	CompletionTokens int64   `json:"completion_tokens"`
	CachedTokens     int64   `json:"cached_tokens"`
	CostUSD          float64 `json:"cost_usd"`
	PeakWindow       int64   `json:"peak_window"`
	ModelCalls       int64   `json:"model_calls"`
	ToolCalls        int64   `json:"tool_calls"`
	Children         int64   `json:"children"`
	Fuel             int64   `json:"fuel"`
	PeakMemory       int64   `json:"peak_memory"`
	// EstimatedTokens is the part of the total that Airlock counted itself,
	// because a server reported no usage or its reply was cut.
	EstimatedTokens int64 `json:"estimated_tokens,omitempty"`
	// UnreservedTokens is the part that servers used beyond what was reserved.
	UnreservedTokens int64 `json:"unreserved_tokens,omitempty"`
}

// Plus returns the sums of both bills, and u's own peaks.
func (u Usage) Plus(other Usage) Usage {
	u.TotalTokens += other.TotalTokens
	u.PromptTokens += other.PromptTokens
	u.CompletionTokens += other.CompletionTokens
	u.CachedTokens += other.CachedTokens
	u.CostUSD += other.CostUSD
	u.ModelCalls += other.ModelCalls
	u.ToolCalls += other.ToolCalls
	u.Children += other.Children
	u.Fuel += other.Fuel
	u.EstimatedTokens += other.EstimatedTokens
	u.UnreservedTokens += other.UnreservedTokens
	return u
}
