package ledger

import (
	"encoding/json"
	"fmt"

	"github.com/airlock/airlock/abi"
)

// The two layouts below are stored as JSON, so their names and the order of the resources must stay.

func (a *account) layout() any {
	return &struct {
		Attempt      *int       `json:"attempt"`
		Takeover     *int       `json:"takeover"`
		OpenChildren *int       `json:"open_children"`
		Window       *int64     `json:"window"`
		Limit        *amounts   `json:"limit"`
		Spent        *amounts   `json:"spent"`
		Reserved     *amounts   `json:"reserved"`
		Kept         *amounts   `json:"kept"`
		Keep         *amounts   `json:"keep"`
		Ranks        *int64     `json:"ranks"`
		Parents      *int64     `json:"parents"`
		OwnFuel      *int64     `json:"own_fuel"`
		Awaited      *bool      `json:"awaited"`
		HasWaited    *bool      `json:"has_waited"`
		Usage        *abi.Usage `json:"usage"`
	}{
		&a.attempt, &a.takeover, &a.openChildren, &a.window, &a.limit, &a.spent, &a.reserved, &a.kept, &a.keep,
		&a.ranks, &a.parents, &a.ownFuel, &a.awaited, &a.hasWaited, &a.usage,
	}
}

func (r *reservation) layout() any {
	return &struct {
		Prompt        *int64        `json:"prompt"`
		MaxCompletion *int64        `json:"max_completion"`
		Input         *float64      `json:"input"`
		Output        *float64      `json:"output"`
		CachedInput   *float64      `json:"cached_input"`
		Held          *amounts      `json:"held"`
		Settled       *bool         `json:"settled"`
		Embedding     *bool         `json:"embedding"`
		Overrun       **abi.Failure `json:"overrun"`
	}{&r.prompt, &r.maxCompletion, &r.price.Input, &r.price.Output, &r.price.CachedInput, &r.held, &r.settled, &r.embedding, &r.overrun}
}

func (a *account) encode() ([]byte, error)     { return json.Marshal(a.layout()) }
func (r *reservation) encode() ([]byte, error) { return json.Marshal(r.layout()) }

func (a *account) decode(state []byte) error {
	if err := json.Unmarshal(state, a.layout()); err != nil {
		return fmt.Errorf("the account %q is damaged: %w", a.id, err)
	}
	return nil
}

func decodeReservation(entry []byte) (*reservation, error) {
	r := new(reservation)
	if err := json.Unmarshal(entry, r.layout()); err != nil {
		return nil, fmt.Errorf("a reservation is damaged: %w", err)
	}
	return r, nil
}
