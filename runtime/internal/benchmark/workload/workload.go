// Package workload is the work that the benchmark's guests share.
package workload

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
)

// Input asks for a greeting, and for work on so many records.
type Input struct {
	Name    string `json:"name"`
	Records int    `json:"records,omitempty"`
	// Wait has the guest make a host call first, in which the host can hold it.
	Wait bool `json:"wait,omitempty"`
}

// Output lets the host check that the work was done.
type Output struct {
	Greeting string `json:"greeting"`
	Checksum int    `json:"checksum"`
}

type record struct {
	ID    int      `json:"id"`
	Name  string   `json:"name"`
	Score float64  `json:"score"`
	Tags  []string `json:"tags"`
}

// Do makes the records, encodes and decodes them as JSON, and sorts them.
func Do(in Input) (Output, error) {
	out := Output{Greeting: "Hello, " + in.Name}
	if in.Records == 0 {
		return out, nil
	}
	records := make([]record, in.Records)
	for i := range records {
		mixed := i * 7919 % 10007
		records[i] = record{i, "record-" + strconv.Itoa(mixed), float64(mixed) / 7, []string{"a", strconv.Itoa(i % 13)}}
	}
	encoded, err := json.Marshal(records)
	if err != nil {
		return out, err
	}
	var decoded []record
	if err := json.Unmarshal(encoded, &decoded); err != nil {
		return out, err
	}
	slices.SortFunc(decoded, func(a, b record) int { return cmp.Or(cmp.Compare(a.Name, b.Name), a.ID-b.ID) })
	for i, r := range decoded {
		out.Checksum = (out.Checksum + i*r.ID) % 1_000_003
	}
	return out, nil
}
