package openai

import (
	"math"

	"github.com/airlock/airlock/host"
)

// The server caps by its own tokenizer, so output is cut only when our count
// passes the cap by this margin.
const (
	capMarginPercent = 10
	capMarginTokens  = 16
)

// minBlockBytes is the least text whose count is final. Shorter pieces would
// split too many tokens and count them twice.
const minBlockBytes = 128

// An outputMeter notices output that runs past the cap, in linear time.
type outputMeter struct {
	count func(string) int64
	// room is the allowance that is left for pending and all that follows it.
	room    int64
	pending []byte
	bytes   int64
}

func newOutputMeter(prompt host.Prompt) outputMeter {
	limit := min(prompt.MaxTokens, math.MaxInt32)
	return outputMeter{count: prompt.Count, room: limit + limit*capMarginPercent/100 + capMarginTokens}
}

func (m *outputMeter) add(text string) {
	m.pending = append(m.pending, text...)
	m.bytes += int64(len(text))
}

func (m *outputMeter) overrun() bool {
	// A token has at least one byte, so most replies are never counted here.
	if int64(len(m.pending)) <= m.room {
		return false
	}
	tokens := m.count(string(m.pending))
	if tokens > m.room {
		return true
	}
	if len(m.pending) >= minBlockBytes {
		m.room -= tokens
		m.pending = m.pending[:0]
	}
	return false
}
