package view

import (
	"encoding/json"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/lineage"
)

// Reach says how much of a text was in the agent's later model calls.
type Reach string

// Whole may be spread over several calls. Untraced means that the record holds too much text to follow.
const (
	Whole    Reach = "whole"
	Part     Reach = "part"
	Never    Reach = "never"
	Untraced Reach = "untraced"
)

// Stored is a text that the journal holds, and that a model may or may not have seen.
type Stored struct {
	// Kind is tool_reply, child_result, artifact_page, log_page, log_detail, recalled, attachment or answer.
	Kind  string `json:"kind"`
	Name  string `json:"name,omitempty"`
	Bytes int    `json:"bytes"`
	Shown Reach  `json:"shown"`
	// Share runs from 0 to 1.
	Share float64 `json:"share"`
	// FirstFrame is the first model call that had any of it.
	FirstFrame int `json:"first_frame,omitempty"`
}

// An item is something to follow. Each of its forms is a list of texts, and says the same as the others.
type item struct {
	kind, name string
	forms      [][]string
}

func plain(kind, name string, texts ...string) item { return item{kind, name, [][]string{texts}} }

func (x *exchange) items(path string) (items []item) {
	r := x.request
	switch {
	case r.Op == abi.OpTool && x.refusal != nil:
		return []item{plain("tool_reply", r.Name, x.refusal.Message)}
	case x.ok == nil:
		return nil
	}
	switch r.Op {
	case abi.OpBrief:
		brief := decodeBounded[struct{ Brief abi.Brief }](x.ok).Brief
		for _, resource := range brief.Resources {
			items = append(items, plain("attachment", resource.Name, resource.Content))
		}
		for _, recalled := range brief.Recalled {
			items = append(items, plain("recalled", recalled.Source, recalled.Text))
		}
	case abi.OpTool:
		var reply abi.ToolReply
		_ = json.Unmarshal(x.ok, &reply) // It has no list to bound.
		items = append(items, item{"tool_reply", r.Name, [][]string{{reply.Text}, {passageOf(reply)}}})
	case abi.OpDelegate:
		for _, result := range decodeBounded[[]abi.Result](x.ok) {
			items = append(items, resultItem(lineage.Child(path, result.Handle), result))
		}
	case abi.OpWait:
		reply := decodeBounded[abi.WaitReply](x.ok)
		items = append(items, resultItem(lineage.Child(path, reply.Handle), reply.Result))
	case abi.OpRead:
		items = append(items, plain("artifact_page", r.Name, decodeBounded[abi.Page](x.ok).Text))
	case abi.OpReadLog:
		var texts []string
		for _, entry := range decodeBounded[abi.LogPage](x.ok).Entries {
			texts = append(texts, entry.Step, entry.Detail)
		}
		items = append(items, plain("log_page", "", texts...))
	case abi.OpLog:
		items = append(items, plain("log_detail", "", r.Detail))
	case abi.OpAsk:
		items = append(items, plain("answer", "", decodeBounded[[]string](x.ok)...))
	}
	return items
}

// passageOf returns the "text" of a reply's data, in which Read has a file's
// lines without their numbers. An agent may show that in place of the reply's own.
func passageOf(reply abi.ToolReply) string {
	var data struct{ Text string }
	_ = json.Unmarshal(reply.Data, &data)
	return data.Text
}

// resultItem has the child's own words, without the host's bill.
func resultItem(path string, result abi.Result) item {
	texts := []string{result.Conclusion, string(result.Output)}
	for _, evidence := range result.Evidence {
		texts = append(texts, evidence.Quote)
	}
	texts = append(append(append(texts, result.Assumptions...), result.Uncertainties...), result.Questions...)
	if result.Failure != nil {
		texts = append(texts, result.Failure.Message)
	}
	return plain("child_result", path, texts...)
}
