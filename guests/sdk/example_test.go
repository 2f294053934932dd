package sdk_test

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/sdk"
	"github.com/airlock/airlock/guests/sdk/sdktest"
)

// deadline finds the date by which a document wants something done, and cites
// it. Its module needs only: func init() { sdk.Handle(deadline) }.
func deadline(run *sdk.Run, path string) (string, error) {
	file, err := run.Tool("Read", map[string]string{"file_path": path})
	if err != nil {
		return "", err
	}
	sentence, err := run.Prompt("Copy the sentence that sets a deadline, or write NONE.", file.Text)
	if err != nil {
		return "", err
	}
	if strings.TrimSpace(sentence) == "NONE" {
		return "", sdk.ErrNothingFound
	}
	run.Cite(path, sentence)
	return sentence, nil
}

func Example() {
	host := &sdktest.Host{
		Model: sdktest.Says("Return the keys by 3 May."),
		Tools: map[string]func(json.RawMessage) (abi.ToolReply, error){
			"Read": func(json.RawMessage) (abi.ToolReply, error) {
				return abi.ToolReply{Text: "Your lease ends soon. Return the keys by 3 May."}, nil
			},
		},
	}
	found := sdktest.Run(host, deadline, abi.Brief{Goal: "lease.txt"})
	fmt.Println(found.Status, found.Evidence[0].Source, found.Conclusion)

	host.Model = sdktest.Says("NONE")
	fmt.Println(sdktest.Run(host, deadline, abi.Brief{Goal: "lease.txt"}).Status)

	host.Tools = nil
	fmt.Println(sdktest.Run(host, deadline, abi.Brief{Goal: "lease.txt"}).Failure)
	// Output:
	// done lease.txt Return the keys by 3 May.
	// empty
	// agent_failed: denied: this agent holds no grant for the tool "Read"
}
