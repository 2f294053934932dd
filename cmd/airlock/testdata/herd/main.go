// Herd is an agent whose children each call the model so many times. It counts how they ended.
package main

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/sdk"
)

type order struct {
	Children int `json:"children"`
	Calls    int `json:"calls"`
}

func init() { sdk.Handle(herd) }

func main() {}

func herd(run *sdk.Run, o order) (string, error) {
	if o.Children == 0 {
		for range o.Calls {
			if _, err := run.Chat(abi.Chat{Messages: []abi.Message{{Role: abi.RoleUser, Content: "Well?"}}, MaxTokens: 100}); err != nil {
				return "", err
			}
		}
		return "done", nil
	}
	input, _ := json.Marshal(order{Calls: o.Calls})
	results, err := run.Delegate(slices.Repeat([]abi.Task{{Brief: abi.Brief{Input: input}, Agent: "herd"}}, o.Children)...)
	endings := map[string]int{}
	for _, result := range results {
		if result.Failure != nil {
			endings[string(result.Failure.Reason)]++
		} else {
			endings[string(result.Status)]++
		}
	}
	return fmt.Sprint(endings), err
}
