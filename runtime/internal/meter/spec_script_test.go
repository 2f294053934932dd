package meter_test

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
)

// A command is one line of a specification script, in the form that wast2json writes.
type command struct {
	Type, Name, As, Filename, Text string
	Line                           int
	ModuleType                     string `json:"module_type"`
	Action                         struct {
		Type, Module, Field string
		Args                []value
	}
	Expected []value
}

// A value is a vector of lanes. A scalar has one.
type value struct {
	Type     string
	LaneType string `json:"lane_type"`
	Lanes    lanes  `json:"value"`
}

type lanes []string

func (l *lanes) UnmarshalJSON(text []byte) error {
	if text[0] == '[' {
		return json.Unmarshal(text, (*[]string)(l))
	}
	*l = lanes{""}
	return json.Unmarshal(text, &(*l)[0])
}

func (v value) laneBits() int {
	if v.Type == "v128" {
		return 128 / len(v.Lanes)
	}
	if strings.HasSuffix(v.Type, "32") {
		return 32
	}
	return 64
}

// words returns the value as wazero passes it, where a null reference is 0.
func (v value) words() []uint64 {
	bits := v.laneBits()
	words := make([]uint64, (bits*len(v.Lanes)+63)/64)
	for i, lane := range v.Lanes {
		number, err := strconv.ParseUint(lane, 10, 64)
		if v.Type == "externref" && err == nil {
			number++
		}
		words[i*bits/64] |= number << (i * bits % 64)
	}
	return words
}

// matches compares lane by lane, because a lane may ask only for a kind of NaN.
func (v value) matches(got []uint64) bool {
	bits, want := v.laneBits(), v.words()
	mask := uint64(math.MaxUint64) >> (64 - bits)
	quietNaN := map[int]uint64{32: 0x7fc << 20, 64: 0x7ff8 << 48}[bits]
	for i, text := range v.Lanes {
		lane := func(words []uint64) uint64 { return words[i*bits/64] >> (i * bits % 64) & mask }
		same := lane(got) == lane(want)
		switch text {
		case "nan:canonical":
			same = lane(got)&(mask>>1) == quietNaN
		case "nan:arithmetic":
			same = lane(got)&quietNaN == quietNaN
		}
		if !same {
			return false
		}
	}
	return true
}

func allMatch(expected []value, got []uint64) bool {
	for _, v := range expected {
		size := len(v.words())
		if len(got) < size || !v.matches(got) {
			return false
		}
		got = got[size:]
	}
	return len(got) == 0
}

// trapNames has wazero's words for the traps that the specification words otherwise.
var trapNames = map[string]string{
	"call stack exhausted":       "stack overflow",
	"out of bounds table access": "invalid table access",
	"undefined element":          "invalid table access",
	"uninitialized element":      "invalid table access",
	"uninitialized element 2":    "invalid table access",
}
