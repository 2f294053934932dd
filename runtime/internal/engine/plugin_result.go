package engine

import (
	"encoding/json"
	"fmt"
	"strconv"
	"unicode/utf8"

	"github.com/airlock/airlock/abi"
)

// maxBareError is the longest message that skips the host's check on a result's size.
const maxBareError = 4 << 10

// finish turns what the plugin's function left behind into a finish request.
func (p *plugin) finish(code int32) {
	output, complaint := p.view(p.output), p.view(p.failure)
	p.willEncode(len(output) + len(complaint))
	result := describeOutput(output)
	if code != 0 || len(complaint) > 0 {
		message := asText(complaint)
		if message == "" {
			message = p.in.trapped("the plugin returned the code %d", code).Message
		}
		failure := abi.Failf(abi.AgentFailed, "%s", message)
		if len(output) == 0 && len(message) <= maxBareError {
			// A finish request would replace the last checkpoint with nothing.
			p.in.must(failure)
		}
		result["status"], result["failure"] = abi.Failed, failure
	}
	if refusal := p.request(map[string]any{"op": abi.OpFinish, "result": result}, nil); refusal != nil {
		p.in.must(abi.Failf(abi.InvalidResult, "the plugin's output: %s", refusal.Message))
	}
}

func describeOutput(output []byte) map[string]any {
	switch {
	case len(output) == 0:
		return map[string]any{"status": abi.Empty}
	case !utf8.Valid(output):
		return map[string]any{
			"conclusion": fmt.Sprintf("The plugin's output is %d bytes that are not UTF-8 text. The field base64 of the output holds them.", len(output)),
			"output":     map[string][]byte{"base64": output},
		}
	case json.Valid(output):
		return map[string]any{"conclusion": string(output), "output": json.RawMessage(output)}
	}
	return map[string]any{"conclusion": string(output)}
}

// asText quotes what is not UTF-8, where JSON would replace it.
func asText(data []byte) string {
	if utf8.Valid(data) {
		return string(data)
	}
	return strconv.Quote(string(data))
}
