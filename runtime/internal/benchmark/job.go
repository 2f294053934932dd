package main

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/internal/benchmark/workload"
)

// A job is the input of a guest, and the output that it should give.
type job struct{ input, want []byte }

// newJob takes the output from native Go.
func newJob(in workload.Input) job {
	out, _ := workload.Do(in) // Its records always encode.
	return jobOf(in, out)
}

func jobOf(in, out any) job {
	input, _ := json.Marshal(in)
	want, _ := json.Marshal(out)
	return job{input, want}
}

func (j job) check(output []byte, err error) error {
	if err == nil && !bytes.Equal(output, j.want) {
		return fmt.Errorf("the output is %.200q, and should be %q", output, j.want)
	}
	return err
}

// briefReply is what a host answers to an agent's first request.
func (j job) briefReply() []byte {
	reply, _ := json.Marshal(abi.Reply[abi.BriefReply]{OK: &abi.BriefReply{Brief: abi.Brief{Input: j.input}}})
	return reply
}
