package engine

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
)

const fetchTool = "WebFetch"

// fetchArgs are the tool's arguments. A plugin's request has the first three, by the same names.
type fetchArgs struct {
	URL     string            `json:"url"`
	Method  string            `json:"method"`
	Headers map[string]string `json:"headers,omitempty"`
	Body    []byte            `json:"body,omitempty"`
	Raw     bool              `json:"raw"`
}

type fetchReply struct {
	Data struct {
		Status  uint32
		Headers map[string]string
		Body    []byte
	}
	Truncated bool
}

// fetch makes an HTTP request through the run's grant, and returns the body's
// block. Extism gives a plugin no way to handle a failed request, so one traps.
func (p *plugin) fetch(request, body uint64) uint64 {
	encoded, content := p.read(request), p.read(body)
	p.willEncode(len(encoded) + len(content))
	var args fetchArgs
	if err := json.Unmarshal(encoded, &args); err != nil {
		p.in.must(p.in.trapped("the plugin's HTTP request is malformed: %.200v", err))
	}
	args.Method, args.Body, args.Raw = strings.ToUpper(cmp.Or(args.Method, "GET")), content, true

	var reply fetchReply
	refusal := p.request(map[string]any{"op": abi.OpTool, "name": fetchTool, "args": args}, &reply)
	switch {
	case refusal != nil && refusal.Code == abi.Denied:
		p.in.must(p.in.trapped("the plugin's HTTP request to %.200q is not allowed: %s", args.URL, refusal.Message))
	case refusal != nil:
		p.in.must(p.in.trapped("the plugin's HTTP request to %.200q failed: %s", args.URL, refusal.Message))
	case reply.Truncated || reply.Data.Status == 0:
		p.in.must(p.in.trapped("the plugin's HTTP request to %.200q failed: %s gave no whole response", args.URL, fetchTool))
	}
	p.free(request)
	p.free(body)
	headers := encodeHeaders(reply.Data.Headers)
	p.in.hold(int64(len(headers) - len(p.headers)))
	p.status, p.headers = reply.Data.Status, headers
	return write(&p.heap, reply.Data.Body)
}

// encodeHeaders gives names in lower case, as Extism does.
func encodeHeaders(headers map[string]string) []byte {
	lower := make(map[string]string, len(headers))
	// In order, so that a replay keeps the same one of two names that differ by case.
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		lower[strings.ToLower(name)] = headers[name]
	}
	encoded, _ := json.Marshal(lower)
	return encoded
}
