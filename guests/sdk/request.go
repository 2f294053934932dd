package sdk

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/airlock/airlock/abi"
)

// Every run asks for its brief and gives a result. Those two requests go around
// [abi.Request], whose many fields took a third of a short run to encode.
const briefRequest = `{"op":"` + abi.OpBrief + `"}`

// A presentation is a request that carries a result.
type presentation struct {
	Op     abi.Op  `json:"op"`
	Result content `json:"result"`
}

// content is the part of a result that is the guest's to give.
type content struct {
	Status        abi.Status     `json:"status,omitempty"`
	Conclusion    string         `json:"conclusion,omitempty"`
	Output        any            `json:"output,omitempty"`
	Confidence    float64        `json:"confidence,omitempty"`
	Evidence      []abi.Evidence `json:"evidence,omitempty"`
	Assumptions   []string       `json:"assumptions,omitempty"`
	Uncertainties []string       `json:"uncertainties,omitempty"`
	Questions     []string       `json:"questions,omitempty"`
	Truncated     bool           `json:"truncated,omitempty"`
	Handoff       *abi.Handoff   `json:"handoff,omitempty"`
	Failure       *abi.Failure   `json:"failure,omitempty"`
}

func contentOf(result abi.Result) content {
	given := content{
		Status: result.Status, Conclusion: result.Conclusion, Confidence: result.Confidence, Evidence: result.Evidence,
		Assumptions: result.Assumptions, Uncertainties: result.Uncertainties, Questions: result.Questions,
		Truncated: result.Truncated, Handoff: result.Handoff, Failure: result.Failure,
	}
	if len(result.Output) > 0 {
		given.Output = result.Output
	}
	return given
}

func present[T any](r *Run, op abi.Op, result content) (value T, err error) {
	encoded, err := abi.Encode(&presentation{op, result})
	if err != nil {
		return value, fmt.Errorf("encode the result: %w", err)
	}
	return exchange[T](r, op, encoded)
}

func request[T any](r *Run, message abi.Request) (value T, err error) {
	encoded, err := abi.Encode(message)
	if err != nil {
		return value, fmt.Errorf("encode the %s request: %w", message.Op, err)
	}
	return exchange[T](r, message.Op, encoded)
}

func exchange[T any](r *Run, op abi.Op, encoded []byte) (value T, err error) {
	// Not abi.Decode: a later host may add fields.
	var reply abi.Reply[T]
	switch err := json.Unmarshal(r.send(encoded), &reply); {
	case err != nil:
		return value, fmt.Errorf("decode the reply to %s: %w", op, err)
	case reply.Error != nil:
		return value, reply.Error
	case reply.OK == nil:
		return value, errors.New("the host's reply is empty")
	}
	return *reply.OK, nil
}
