package abi

import "bytes"

// readPlain decodes the common requests as encoders write them, in one pass and without
// reflection. Given valid UTF-8, it agrees with [Decode] or gives up and leaves r half filled:
// at a fault, a rare field, a repeated list, or a name that is escaped or in another letter case.
func readPlain(data []byte, r *Request) bool {
	p := plainReader{rest: data}
	return p.request(r) && len(p.skipSpace()) == 0
}

func (p *plainReader) request(r *Request) bool {
	return p.object(func(name []byte) bool {
		switch string(name) {
		case "op":
			return p.text((*string)(&r.Op))
		case "messages":
			return readList(p, &r.Messages, p.message)
		case "max_tokens":
			return p.whole(&r.MaxTokens)
		case "tools":
			return readList(p, &r.Tools, p.tool)
		case "model":
			return p.text(&r.Model)
		case "temperature":
			return readOptional(p, &r.Temperature)
		case "response_format":
			return readOptional(p, &r.ResponseFormat)
		case "name":
			return p.text(&r.Name)
		case "args":
			return p.raw(&r.Args)
		case "text":
			return p.text(&r.Text)
		case "status":
			return p.text(&r.Status)
		case "detail":
			return p.text(&r.Detail)
		case "result":
			return p.raw(&r.Result)
		}
		return false
	})
}

func (p *plainReader) message(m *Message) bool {
	return p.object(func(name []byte) bool {
		switch string(name) {
		case "role":
			return p.text(&m.Role)
		case "content":
			// Servers write null beside tool calls, and guests pass it on.
			if bytes.HasPrefix(p.skipSpace(), []byte("null")) {
				return string(p.value()) == "null"
			}
			return p.text(&m.Content)
		case "tool_calls":
			return readList(p, &m.ToolCalls, p.call)
		case "tool_call_id":
			return p.text(&m.ToolCallID)
		}
		return false
	})
}

func (p *plainReader) call(c *ToolCall) bool {
	return p.object(func(name []byte) bool {
		switch string(name) {
		case "id":
			return p.text(&c.ID)
		case "name":
			return p.text(&c.Name)
		case "arguments":
			return p.text(&c.Arguments)
		}
		return false
	})
}

func (p *plainReader) tool(t *ToolDef) bool {
	return p.object(func(name []byte) bool {
		switch string(name) {
		case "name":
			return p.text(&t.Name)
		case "description":
			return p.text(&t.Description)
		case "parameters":
			return p.raw(&t.Parameters)
		}
		return false
	})
}
