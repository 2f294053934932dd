package tenant

import (
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// A Cause is the kind of a [Refusal], which [errors.Is] finds in one.
type Cause string

// The causes.
const (
	BadToken      Cause = "unauthorized"   // the token is unknown or revoked, or its tenant is gone
	BadRequest    Cause = "bad_request"    // a grant or a name is malformed
	InvalidModule Cause = "invalid_module" // an upload is no agent
	NotFound      Cause = "not_found"      // the tenant has no such agent or run
	Denied        Cause = "denied"         // it is past the tenant's ceiling
	Conflict      Cause = "conflict"       // a shared agent has that name
	Busy          Cause = "busy"           // the tenant has its most runs going
	BudgetSpent   Cause = "budget_spent"   // until [Refusal.Resets]
)

func (c Cause) Error() string { return string(c) }

// A Refusal says why a client cannot have what it asked for. Its message is fit for that client.
type Refusal struct {
	Cause   Cause
	Message string
	// Resets is when a spent budget starts afresh.
	Resets time.Time
}

func (r *Refusal) Error() string { return r.Message }

// Unwrap returns the cause.
func (r *Refusal) Unwrap() error { return r.Cause }

func refuse(cause Cause, format string, args ...any) error {
	return &Refusal{Cause: cause, Message: fmt.Sprintf(format, args...)}
}

const maxLine = 200

func isLine(text string) bool {
	return len(text) <= maxLine && utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}
