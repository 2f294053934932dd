// Probe is an agent that shows what the command line gave it.
package main

import (
	"encoding/json"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/sdk"
)

func init() { sdk.Handle(probe) }

func main() {}

func probe(run *sdk.Run, input json.RawMessage) (any, error) {
	switch verb, rest, _ := strings.Cut(run.Brief.Goal, " "); verb {
	case "budget":
		return run.Budget()
	case "tool":
		reply, err := run.Tool(rest, input)
		return reply.Text, err
	case "delegate":
		results, err := run.Delegate(abi.Task{Agent: "reader", Brief: abi.Brief{Goal: rest, Input: input}, Allow: []string{"Read"}})
		if err != nil {
			return nil, err
		}
		return results[0], nil
	}
	return run.Brief, nil
}
