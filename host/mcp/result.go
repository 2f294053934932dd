package mcp

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/airlock/airlock/abi"
)

const maxParts = 4096

type result struct {
	Content    []json.RawMessage `json:"content"`
	Structured json.RawMessage   `json:"structuredContent"`
	IsError    bool              `json:"isError"`
	ResultType string            `json:"resultType"`
}

// A part is one piece of a result's content, or the resource inside one.
type part struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	MIMEType string `json:"mimeType"`
	Data     string `json:"data"`
	Blob     string `json:"blob"`
	URI      string `json:"uri"`
	Name     string `json:"name"`
	Resource *part  `json:"resource"`
}

// reply redacts before it cuts, so that no half of a secret is left.
func (s *Server) reply(raw json.RawMessage) (reply abi.ToolReply, err error) {
	var r result
	if err := json.Unmarshal(raw, &r); err != nil {
		return reply, abi.Errorf(abi.ToolFailed, "the MCP server %s sent a result that is not valid: %.200s", s.name, s.redactor.Text(err.Error()))
	}
	if r.ResultType != "" && r.ResultType != "complete" {
		return reply, abi.Errorf(abi.Unsupported, "the MCP server %s wants more than a call (%.40q), and is offered no sampling, elicitation or roots",
			s.name, s.redactor.Text(r.ResultType))
	}
	if string(r.Structured) != "null" {
		reply.Data = s.redactor.JSON(r.Structured)
	}
	var lines []string
	for _, content := range r.Content[:min(len(r.Content), maxParts)] {
		lines = append(lines, describe(content))
	}
	text := cmp.Or(s.redactor.Text(strings.Join(lines, "\n")), string(reply.Data))
	if r.IsError {
		text, _ = cut(cmp.Or(text, "the tool failed and gave no reason"), maxErrorBytes)
		return abi.ToolReply{}, abi.Errorf(abi.ToolFailed, "%s", text)
	}
	reply.Text, reply.Truncated = cut(text, s.options.MaxTextSize)
	if len(r.Content) > maxParts {
		reply.Text += fmt.Sprintf("\n[Only the first %d of %d parts were read.]", maxParts, len(r.Content))
		reply.Truncated = true
	}
	if len(reply.Data) > maxDataBytes {
		reply.Text += fmt.Sprintf("\n[The structured content is left out: its %d bytes are over the limit of %d.]", len(reply.Data), maxDataBytes)
		reply.Data, reply.Truncated = nil, true
	}
	return reply, nil
}

// describe returns the text of a part, or names a part that is not text.
func describe(content json.RawMessage) string {
	var p part
	if json.Unmarshal(content, &p) != nil {
		return "[Not shown: content that is not valid]"
	}
	switch {
	case p.Type == "text":
		return p.Text
	case p.Type == "image" || p.Type == "audio":
		return fmt.Sprintf("[Not shown: %s, %s, %d bytes]", p.Type, p.MIMEType, decodedSize(p.Data))
	case p.Type == "resource_link":
		return fmt.Sprintf("[Link to the resource %s: %s]", p.Name, p.URI)
	case p.Type == "resource" && p.Resource != nil:
		r := p.Resource
		if r.Blob != "" {
			return fmt.Sprintf("[Not shown: the resource %s, %s, %d bytes]", r.URI, r.MIMEType, decodedSize(r.Blob))
		}
		return fmt.Sprintf("[The resource %s]\n%s", r.URI, r.Text)
	}
	return fmt.Sprintf("[Not shown: content of the type %q]", p.Type)
}

func decodedSize(encoded string) int {
	return base64.RawStdEncoding.DecodedLen(len(strings.TrimRight(encoded, "=")))
}
