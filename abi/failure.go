package abi

import "fmt"

// Reason is the kind of a [Failure]. It is an error, so that
// errors.Is(err, abi.InvalidModule) works.
type Reason string

// The reasons for which a run can fail.
const (
	WindowExceeded   Reason = "window_exceeded"
	TokensExceeded   Reason = "tokens_exceeded"
	CostExceeded     Reason = "cost_exceeded"
	CallsExceeded    Reason = "calls_exceeded"
	DepthExceeded    Reason = "depth_exceeded"
	FuelExhausted    Reason = "fuel_exhausted"
	MemoryExceeded   Reason = "memory_exceeded"
	StackOverflow    Reason = "stack_overflow"
	DeadlineExceeded Reason = "deadline_exceeded"
	Cancelled        Reason = "cancelled"
	Trapped          Reason = "trapped"
	NoResult         Reason = "no_result"
	InvalidResult    Reason = "invalid_result"
	InvalidBrief     Reason = "invalid_brief"
	InvalidModule    Reason = "invalid_module"
	ModelError       Reason = "model_error"
	AgentFailed      Reason = "agent_failed"
)

func (r Reason) Error() string { return string(r) }

// A Failure says why a run did not finish.
type Failure struct {
	Reason  Reason `json:"reason"`
	Message string `json:"message"`
	// Limit, Used and Requested describe an overrun, in the unit of Setting:
	// tokens, calls, fuel, bytes, seconds or US dollars.
	Limit     float64 `json:"limit"`
	Used      float64 `json:"used"`
	Requested float64 `json:"requested"`
	// Setting names what to change. The command line has a flag of that name.
	Setting string `json:"setting,omitempty"`
}

// Failf returns a Failure with a formatted message.
func Failf(reason Reason, format string, args ...any) *Failure {
	return &Failure{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// Over records which limit f ran into, and returns f.
func (f *Failure) Over(setting string, limit, used, requested int64) *Failure {
	f.Setting, f.Limit, f.Used, f.Requested = setting, float64(limit), float64(used), float64(requested)
	return f
}

func (f *Failure) Error() string {
	text := string(f.Reason) + ": " + f.Message
	if f.Setting != "" {
		text += " (setting: " + f.Setting + ")"
	}
	return text
}

// Unwrap returns the reason.
func (f *Failure) Unwrap() error { return f.Reason }
