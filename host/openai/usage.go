package openai

import (
	"encoding/json"

	"github.com/airlock/airlock/host"
)

// maxPlausibleTokens is far above any model's window, and far below overflow.
const maxPlausibleTokens = 100_000_000

// The counts are floats because some servers write 12.0.
type reportedUsage struct {
	Prompt        float64 `json:"prompt_tokens"`
	Completion    float64 `json:"completion_tokens"`
	Total         float64 `json:"total_tokens"`
	CacheHits     float64 `json:"prompt_cache_hit_tokens"`
	PromptDetails struct {
		Cached float64 `json:"cached_tokens"`
	} `json:"prompt_tokens_details"`
	CompletionDetails struct {
		Reasoning float64 `json:"reasoning_tokens"`
	} `json:"completion_tokens_details"`
}

// parseUsage returns nil for a count that is missing or cannot be true, which
// leaves the counting to the ledger.
func parseUsage(data rawValue, hasOutput bool) *host.TokenUsage {
	var u reportedUsage
	if json.Unmarshal(data, &u) != nil {
		return nil
	}
	reasoning := u.CompletionDetails.Reasoning
	for _, count := range []float64{u.Prompt, u.Completion, u.Total, u.CacheHits, u.PromptDetails.Cached, reasoning} {
		if count < 0 || count > maxPlausibleTokens || count != float64(int64(count)) {
			return nil
		}
	}
	// Thinking may be left out of completion_tokens, and show only in the total.
	if reasoning > u.Completion {
		u.Completion += reasoning
	}
	usage := &host.TokenUsage{
		Prompt:     int64(u.Prompt),
		Completion: int64(max(u.Completion, u.Total-u.Prompt)),
		Cached:     int64(max(u.CacheHits, u.PromptDetails.Cached)),
	}
	if usage.Prompt == 0 || usage.Cached > usage.Prompt || hasOutput && usage.Completion == 0 {
		return nil
	}
	return usage
}
