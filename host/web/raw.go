package web

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

type rawReply struct {
	Status  int               `json:"status"`
	Headers map[string]string `json:"headers"`
	Body    []byte            `json:"body"`
}

// raw returns a response as it came. It has no Sources, since a server may echo
// the headers and body that the guest sent.
func (v *visit) raw(ctx context.Context, r request) (host.Output, error) {
	answer, err := v.fetch(ctx, r)
	if err != nil {
		return host.Output{}, err
	}
	// Redacting after encoding would break the base64.
	reply := rawReply{answer.status, map[string]string{}, []byte(v.redactor.Text(string(answer.body)))}
	for name, values := range answer.header {
		name = v.redactor.Text(strings.ToLower(v.redactor.Text(name)))
		reply.Headers[name] = v.redactor.Text(strings.Join(values, ", "))
	}
	if len(reply.Body) != len(answer.body) {
		reply.Headers["content-length"] = strconv.Itoa(len(reply.Body))
	}
	data, err := json.Marshal(reply)
	if err != nil {
		return host.Output{}, err
	}
	text := fmt.Sprintf("Status %d, with a body of %d bytes.", reply.Status, len(reply.Body))
	return host.Output{ToolReply: abi.ToolReply{Text: text, Data: data}}, v.charge(len(data))
}
