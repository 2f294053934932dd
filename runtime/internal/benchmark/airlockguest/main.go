// Airlockguest does the workload as an agent, with the SDK.
package main

import (
	"github.com/airlock/airlock/guests/sdk"
	"github.com/airlock/airlock/runtime/internal/benchmark/workload"
)

func init() {
	sdk.Handle(func(run *sdk.Run, in workload.Input) (workload.Output, error) {
		if in.Wait {
			if _, err := run.Prompt("", in.Name); err != nil {
				return workload.Output{}, err
			}
		}
		return workload.Do(in)
	})
}

func main() {}
