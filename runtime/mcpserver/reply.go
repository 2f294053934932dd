package mcpserver

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/schema"
)

// reply gives the result twice, as the protocol advises: structured, and as JSON in a text.
// Any notes follow in texts of their own.
func (t *tool) reply(result abi.Result, notes ...string) *mcp.CallToolResult {
	out, recorded := outcome{Result: result}, t.server.options.Journal != nil
	// A client throws away the whole of a result that does not fit the tool's schema.
	if own := t.Manifest.OutputSchema; len(own) > 0 && len(out.Output) > 0 {
		if problem, _ := schema.Check(own, out.Output); problem != "" {
			out.Output, out.PartialOutput = nil, out.Output
		}
	}
	if out.Status == abi.NeedsInput && recorded {
		notes = append(notes, fmt.Sprintf(`To go on, call %s with {"run_id":%q,"answers":[…]}: one answer for each question. Its work so far is kept.`, t.name, out.RunID))
	}
	// Artifacts exist to keep bulk out of the caller's window.
	out.Artifacts = slices.Clone(out.Artifacts)
	for i, artifact := range out.Artifacts {
		if out.Artifacts[i].Content = ""; recorded {
			notes = append(notes, fmt.Sprintf("The artifact %q is the resource %s", artifact.Name, t.artifactURI(out.RunID, artifact.Name)))
		}
	}
	encoded, err := abi.Encode(out)
	if err != nil {
		return t.reply(t.failure(err))
	}
	reply := &mcp.CallToolResult{StructuredContent: json.RawMessage(encoded), IsError: out.Status == abi.Failed}
	for _, text := range append([]string{string(encoded)}, notes...) {
		reply.Content = append(reply.Content, &mcp.TextContent{Text: text})
	}
	return reply
}
