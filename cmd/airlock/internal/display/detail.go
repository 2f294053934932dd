package display

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/journal/view"
)

// FrameDetail writes one frame whole.
func FrameDetail(w io.Writer, d *view.Detail) error {
	out := bufio.NewWriter(w)
	heading := []string{fmt.Sprintf("Frame %d", d.Seq), opOf(d.Frame), stateOf(d.Frame)}
	if charge := d.Charge; charge.TotalTokens > 0 {
		heading = append(heading, Number(charge.PromptTokens)+" prompt + "+Number(charge.CompletionTokens)+" reply tokens")
	}
	if d.Charge.CachedTokens > 0 {
		heading = append(heading, Number(d.Charge.CachedTokens)+" cached")
	}
	writeLines(out, dotted(append(heading, dollarsCell(d.Charge.CostUSD), secondsCell(d.Seconds), "after "+Number(d.Fuel)+" fuel")...))
	for _, note := range notesOnFrame(d.Frame) {
		writeLines(out, "↳ "+line(note))
	}
	if d.Chat != nil {
		writeChat(out, d)
	} else {
		writeBlock(out, "Request:", describeBody(d.Request))
	}
	if answer := d.Answer; answer != nil {
		writeMessage(out, dotted("Reply", line(answer.Model), line(string(answer.FinishReason))), answer.Message)
	} else {
		writeBlock(out, "Reply:", describeBody(d.Reply))
	}
	var reply abi.Reply[abi.ToolReply]
	if d.Op == abi.OpTool && json.Unmarshal(d.Reply, &reply) == nil && reply.OK != nil {
		writeBlock(out, "The reply's text:", reply.OK.Text)
	}
	return out.Flush()
}

func writeChat(out *bufio.Writer, d *view.Detail) {
	settings := *d.Chat
	settings.Messages, settings.Tools = nil, nil
	if encoded, _ := abi.Encode(settings); string(encoded) != "{}" {
		writeBlock(out, "Settings:", string(encoded))
	}
	for _, tool := range d.Chat.Tools {
		writeLines(out, "", line("Tool "+tool.Name))
		writeQuoted(out, tool.Description)
		writeQuoted(out, string(tool.Parameters))
	}
	for i, message := range d.Chat.Messages {
		heading := []string{fmt.Sprintf("Message %d", i), message.Role}
		if message.ToolCallID != "" {
			heading = append(heading, fmt.Sprintf("answers %q", clip(message.ToolCallID, aboutCell)))
		}
		if d.Context != nil && d.Context.Since != nil {
			heading = append(heading, describeChange(d.Messages[i]))
		}
		writeMessage(out, dotted(heading...), message)
	}
	var dropped []string
	for _, was := range d.Dropped {
		dropped = append(dropped, fmt.Sprintf("message %d · %s · %s · %s", was.Index, was.Role, abi.Size(was.Bytes), clip(was.Start, aboutCell)))
	}
	if len(dropped) > 0 {
		writeLines(out, "", list(fmt.Sprintf("Dropped since frame %d", *d.Context.Since), dropped))
	}
}

func describeChange(change view.Change) string {
	if was := change.Was; was != nil {
		return fmt.Sprintf("%s from %s", change.Kind, abi.Size(was.Bytes))
	}
	return change.Kind
}

func writeMessage(out *bufio.Writer, heading string, message abi.Message) {
	writeLines(out, "", heading)
	writeQuoted(out, message.Content)
	for _, call := range message.ToolCalls {
		writeLines(out, fmt.Sprintf("  calls %s as %q", line(call.Name), line(call.ID)))
		writeQuoted(out, call.Arguments)
	}
}

// describeBody indents JSON, and spells out each byte that is not UTF-8.
func describeBody(body view.Body) string {
	var indented bytes.Buffer
	if body.IsJSON() && json.Indent(&indented, body, "", "  ") == nil {
		return indented.String()
	}
	var text strings.Builder
	for len(body) > 0 {
		r, size := utf8.DecodeRune(body)
		if r == utf8.RuneError && size == 1 {
			fmt.Fprintf(&text, `\x%02x`, body[0])
		} else {
			text.WriteRune(r)
		}
		body = body[size:]
	}
	return text.String()
}
