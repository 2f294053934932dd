// Package workload is the work that the benchmark's guests share. The Rust guest does the same.
package workload

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
)

// Input asks for a greeting, and for work on so many records or on matrices of that side.
type Input struct {
	Name    string `json:"name"`
	Records int    `json:"records,omitempty"`
	Matrix  int    `json:"matrix,omitempty"`
	// Wait has the guest make a host call first, in which the host can hold it.
	Wait bool `json:"wait,omitempty"`
}

// Output lets the host check that the work was done. Its fields are sorted, as the Rust SDK writes them.
type Output struct {
	Checksum int    `json:"checksum"`
	Greeting string `json:"greeting"`
}

const modulus = 1_000_003

type record struct {
	ID    int      `json:"id"`
	Name  string   `json:"name"`
	Score float64  `json:"score"`
	Tags  []string `json:"tags"`
}

// Do does the work.
func Do(in Input) (out Output, err error) {
	out.Greeting = "Hello, " + in.Name
	switch {
	case in.Records > 0:
		out.Checksum, err = sortRecords(in.Records)
	case in.Matrix > 0:
		out.Checksum = squareMatrix(in.Matrix)
	}
	return out, err
}

// sortRecords makes records, encodes and decodes them as JSON, and sorts them.
func sortRecords(count int) (checksum int, _ error) {
	records := make([]record, count)
	for i := range records {
		mixed := i * 7919 % 10007
		records[i] = record{i, "record-" + strconv.Itoa(mixed), float64(mixed) / 7, []string{"a", strconv.Itoa(i % 13)}}
	}
	encoded, err := json.Marshal(records)
	if err != nil {
		return 0, err
	}
	var decoded []record
	if err := json.Unmarshal(encoded, &decoded); err != nil {
		return 0, err
	}
	slices.SortFunc(decoded, func(a, b record) int { return cmp.Or(cmp.Compare(a.Name, b.Name), a.ID-b.ID) })
	for i, r := range decoded {
		checksum = (checksum + i*r.ID) % modulus
	}
	return checksum, nil
}

// squareMatrix multiplies a matrix by its transpose. The inner loop is two loads,
// a product and a sum, so there is little for a guard's cost to hide behind.
func squareMatrix(side int) (checksum int) {
	cells := make([]uint32, side*side)
	for i := range cells {
		cells[i] = uint32(i * 7919 % 10007)
	}
	for left := range slices.Chunk(cells, side) {
		for right := range slices.Chunk(cells, side) {
			var sum uint32
			for i := range left {
				sum += left[i] * right[i]
			}
			checksum = (checksum*31 + int(sum)) % modulus
		}
	}
	return checksum
}
