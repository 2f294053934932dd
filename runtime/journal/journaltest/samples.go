package journaltest

import (
	"encoding/json"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime/journal"
)

var sampleStake = abi.Usage{TotalTokens: 900, CostUSD: 0.1, ModelCalls: 1, EstimatedTokens: 900}

func sampleModule(digest string) []byte {
	if digest == "" {
		return nil
	}
	return []byte("\x00asm\xff" + digest)
}

func sampleStart(run, path string) journal.Start {
	return journal.Start{
		Run: run, Path: path, Tenant: "acme", Task: "t", Agent: "reader", Goal: "读 <it>", Module: "sha256:aa",
		Spec: json.RawMessage(`{"z":1,"a":"月"}`), Meter: 3, Stack: 1 << 40, MaxRequest: 4 << 20,
		// A guest's clock starts at Clock, so a replay needs every nanosecond.
		Time: time.Unix(1_700_000_001, 1), Clock: time.Unix(1_700_000_000, 123_456_789),
	}
}

func sampleFrame(seq int) journal.Frame {
	return journal.Frame{
		Intent: journal.Intent{Request: []byte(`{"op": "chat"}`), Fuel: 1<<60 + int64(seq), Active: time.Hour + 1},
		Outcome: &journal.Outcome{
			Reply: []byte(`{"ok": "<b>"}`), Fuel: int64(seq) + 1, Elapsed: 1500 * time.Millisecond, Reused: seq%3 == 2,
			Charge: abi.Usage{TotalTokens: 12, CostUSD: 0.000000123, ModelCalls: 1}, Echo: json.RawMessage(`{"signature":"x"}`),
			Sources: []host.Source{{Name: "a.md", Line: 2, Text: "q\r\n"}}, Denials: make([]abi.Denial, 1),
		},
	}
}

func sampleEnding() *journal.Ending {
	return &journal.Ending{Fuel: 1<<60 + 1, Active: 3, Imposed: true, Output: "panic: \x00 月\n", Result: abi.Result{
		Status: abi.Failed, Conclusion: "half", Output: json.RawMessage(`{"n":9007199254740993}`), Questions: []string{},
		Evidence:  []abi.Evidence{{Source: "a.md", Line: 2, Quote: "q", Verified: true}},
		Artifacts: []abi.Artifact{{Name: "notes.md", Bytes: 4, Content: "月\n"}},
		Failure:   abi.Failf(abi.TokensExceeded, "spent").Over("tokens", 3, 2, 1),
	}}
}

func sampleInstance(run, path string, frames int) instance {
	sample := instance{Start: sampleStart(run, path), Ending: sampleEnding()}
	for seq := range frames {
		sample.Frames = append(sample.Frames, sampleFrame(seq))
	}
	return sample
}
