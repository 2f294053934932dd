package sdk

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/airlock/airlock/abi"
)

// Digest has the agent summarizer condense a conversation, and returns a
// resource to put in a child's brief. focus says what the child needs of it.
//
// It takes one child and the grant "Agent(summarizer)". System messages are the
// agent's own instructions, and stay out. If the summarizer fails, the error
// wraps its [*abi.Failure].
func (r *Run) Digest(focus string, history []abi.Message) (abi.Resource, error) {
	digest := abi.Resource{Name: "digest", Content: "Nothing has happened yet."}
	text := transcript(history)
	if text == "" {
		return digest, nil
	}
	results, err := r.Delegate(abi.Task{Agent: "summarizer", Brief: abi.Brief{
		Goal:      cmp.Or(strings.TrimSpace(focus), "What was asked, found and decided, and what is still open."),
		Resources: []abi.Resource{{Name: "history", Content: text}},
	}})
	switch {
	case err != nil:
		return abi.Resource{}, fmt.Errorf("digest the history: %w", err)
	case results[0].Failure != nil:
		return abi.Resource{}, fmt.Errorf("digest the history: %w", results[0].Failure)
	case !results[0].OK || results[0].Conclusion == "":
		return abi.Resource{}, fmt.Errorf("digest the history: the summarizer ended as %s, with no summary", results[0].Status)
	}
	if digest.Content = results[0].Conclusion; results[0].Truncated {
		digest.Content += "\nSome of the history could not be summarised."
	}
	return digest, nil
}

// transcript writes a conversation as Markdown, with a heading for each speaker.
func transcript(history []abi.Message) string {
	var text strings.Builder
	tools := map[string]string{}
	for _, message := range history {
		body := strings.TrimSpace(message.Content)
		for _, call := range message.ToolCalls {
			tools[call.ID] = call.Name
			body = strings.TrimSpace(fmt.Sprintf("%s\n\nCalled %s with %s", body, call.Name, call.Arguments))
		}
		if message.Role != abi.RoleSystem && body != "" {
			fmt.Fprintf(&text, "## %s\n\n%s\n\n", strings.TrimSpace(message.Role+" "+tools[message.ToolCallID]), body)
		}
	}
	return text.String()
}
