package host

import (
	"context"
	"encoding/json"
	"time"

	"github.com/airlock/airlock/abi"
)

// A Model completes conversations. It is called from many goroutines.
//
// Complete makes one attempt. The runtime owns retries, because each one needs
// its own reservation in the ledger.
type Model interface {
	// Name is the model's name in results and in the price list.
	Name() string
	// Complete may return a Completion beside an error: what a failed attempt
	// had produced, which is charged but never shown to the guest.
	Complete(ctx context.Context, prompt Prompt) (Completion, error)
}

// A Prompt is a guest's chat request after the ledger has admitted it.
// MaxTokens is always positive, and Model is not set.
type Prompt struct {
	abi.Chat
	// Echoes holds, by index into Messages, the Echo of the completion that
	// each assistant message came from.
	Echoes map[int]json.RawMessage
	// Count counts the tokens of a text as the ledger does, in linear time.
	Count func(text string) int64
}

// A Completion is a model's answer.
type Completion struct {
	// Message has the assistant role. Each of its tool calls has an id that no
	// other call in the conversation has.
	Message      abi.Message
	FinishReason abi.FinishReason
	// Reasoning is thinking that the server showed. It is only counted.
	Reasoning string
	// Echo is whatever the server needs to see again with a message that calls
	// tools. It stays on the host.
	Echo json.RawMessage
	// Usage is the server's own count. Without one, the ledger counts.
	Usage *TokenUsage
}

// TokenUsage is a server's count for one call.
type TokenUsage struct {
	Prompt int64
	// Completion includes thinking.
	Completion int64
	// Cached is the part of Prompt that the server's cache supplied.
	Cached int64
}

// A ModelError tells the runtime what to do about a failed attempt. Any other
// error from a model is final, and its prompt is charged.
type ModelError struct {
	// Message reaches the result, so it must hold no secret.
	Message string
	// Setting names what the operator should look at: "base-url", "model",
	// "api-key" or "window".
	Setting string
	// Unbilled says that the server did no work: it refused, or was not reached.
	Unbilled bool
	// Retry says that another attempt may succeed, no sooner than RetryAfter.
	Retry      bool
	RetryAfter time.Duration
	// ContextFull says that the prompt is too long for the model itself.
	ContextFull bool
}

func (e *ModelError) Error() string { return e.Message }

// An Embedder turns texts into vectors. It is called from many goroutines.
type Embedder interface {
	// Name is the model's name in the price list.
	Name() string
	// Embed makes one attempt. Its error may be a [*ModelError].
	Embed(ctx context.Context, texts []string) (Embedding, error)
}

// An Embedding holds a vector for each text.
type Embedding struct {
	// Model is the embedder's name. Vectors of two models cannot be compared.
	Model   string
	Vectors [][]float32
	// Tokens is the server's own count. Without one, the ledger counts.
	Tokens int64
}
