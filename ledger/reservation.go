package ledger

import (
	"fmt"

	"github.com/airlock/airlock/abi"
)

// minCompletion is the smallest cap that is worth a prompt, unless the caller asks for less.
const minCompletion = 16

type reservation struct {
	prompt, maxCompletion int64
	price                 Price
	held                  amounts
	settled, embedding    bool
	overrun               *abi.Failure
}

// checked refuses a call that makes no sense, and bounds one that does.
func (c Call) checked() (Call, error) {
	if c.Prompt < 0 || c.Prompt > maxTokensInCall || c.MaxCompletion <= 0 {
		return c, fmt.Errorf("cannot reserve a prompt of %d tokens and a completion of %d", c.Prompt, c.MaxCompletion)
	}
	c.MaxCompletion = min(c.MaxCompletion, maxTokensInCall)
	if c.Price != nil {
		return c, c.Price.Validate()
	}
	return c, nil
}

// A grant is a cap, or else the id of the account under whose limit the call has to wait.
type grant struct {
	maxCompletion int64
	blocker       string
}

func (a *account) reserve(call Call) (grant, error) {
	if known := a.reservations[call.ID]; known != nil {
		return grant{maxCompletion: known.maxCompletion}, nil
	}
	planned, err := a.plan(call)
	if err != nil {
		return grant{}, err
	}
	if node := a.blocker(planned); node != nil {
		a.hasWaited, node.awaited = true, true
		return grant{blocker: node.id}, nil
	}
	if a.reservations == nil {
		a.reservations = map[string]*reservation{}
	}
	a.reservations[call.ID] = planned
	a.hold(planned.held, 1)
	if !call.Retry {
		a.spend(modelCalls, 1)
	}
	return grant{maxCompletion: planned.maxCompletion}, nil
}

// plan clamps a call against the window and settled spend.
func (a *account) plan(call Call) (*reservation, error) {
	least := min(call.MaxCompletion, minCompletion)
	window := a.smallestWindow()
	if call.Embedding {
		window = unlimited
	}
	if call.Prompt+least > window {
		return nil, abi.Failf(abi.WindowExceeded, "a prompt of %d tokens leaves no room for a reply in the window of %d", call.Prompt, window).
			Over("window", window, 0, call.Prompt+least)
	}
	planned := &reservation{prompt: call.Prompt, embedding: call.Embedding}
	money, node := a.room(cost)
	if call.Price != nil {
		planned.price = *call.Price
	} else if money != unlimited {
		return nil, node.overrun(cost, 0, "the model has no price, so a cost limit cannot be kept")
	}
	needs := amounts{tokens: call.Prompt + least, cost: planned.price.ceiling(call.Prompt, least), modelCalls: 1}
	if call.Retry {
		needs[modelCalls] = 0
	}
	for r, amount := range needs {
		if err := a.require(resource(r), amount); err != nil {
			return nil, err
		}
	}
	room, _ := a.room(tokens)
	planned.maxCompletion = planned.price.affordable(money, call.Prompt, min(call.MaxCompletion, window-call.Prompt, room-call.Prompt))
	planned.held = amounts{tokens: call.Prompt + planned.maxCompletion, cost: planned.price.ceiling(call.Prompt, planned.maxCompletion)}
	return planned, nil
}

// blocker returns the nearest account in which others' reservations leave no room, or nil.
func (a *account) blocker(planned *reservation) *account {
	for node := range a.path() {
		for _, r := range []resource{tokens, cost} {
			if node.limit[r] != unlimited && node.reserved[r]+planned.held[r] > a.roomIn(node, r) {
				return node
			}
		}
	}
	return nil
}

// hold adds a reservation to the path, or with a sign of -1 removes it.
func (a *account) hold(held amounts, sign int64) {
	for node := range a.path() {
		node.reserved[tokens] += sign * held[tokens]
		node.reserved[cost] += sign * held[cost]
	}
}

// maxTokensInCall keeps an absurd report from overflowing a sum.
const maxTokensInCall = 1 << 32

func (u Use) bounded() Use {
	u.Prompt, u.Completion = min(max(u.Prompt, 0), maxTokensInCall), min(max(u.Completion, 0), maxTokensInCall)
	u.Cached = min(max(u.Cached, 0), u.Prompt)
	return u
}

// settleOnce returns the overrun that the settlement was, now or earlier.
func (a *account) settleOnce(use Use) error {
	open := a.reservations[use.ID]
	if open == nil {
		return unknownReservation(use.ID)
	}
	if !open.settled {
		a.settle(open, use.bounded())
	}
	if open.overrun != nil {
		return open.overrun
	}
	return nil
}

func (a *account) settle(open *reservation, use Use) {
	used := amounts{tokens: use.Prompt + use.Completion, cost: open.price.of(use)}
	open.settled = true
	a.hold(open.held, -1)
	a.spend(tokens, used[tokens])
	a.spend(cost, used[cost])
	if !open.embedding {
		a.usage.PeakWindow = max(a.usage.PeakWindow, used[tokens])
	}
	for node := range a.path() {
		node.usage.PromptTokens += use.Prompt
		node.usage.CompletionTokens += use.Completion
		node.usage.CachedTokens += use.Cached
		node.usage.UnreservedTokens += max(used[tokens]-open.held[tokens], 0)
		if use.Estimated {
			node.usage.EstimatedTokens += used[tokens]
		}
	}
	open.overrun = a.crossed(open, used)
	a.wakeWaiters()
}

// crossed reports a limit that a server has broken by using more than was reserved.
func (a *account) crossed(open *reservation, used amounts) *abi.Failure {
	held := open.held
	cause := func() string {
		return fmt.Sprintf("the server used %d tokens where %d were reserved", used[tokens], held[tokens])
	}
	for node := range a.path() {
		for _, r := range []resource{tokens, cost} {
			if used[r] > held[r] && node.spent[r] > node.limit[r] {
				return node.overrun(r, used[r], fmt.Sprintf("%s, which is charged and crosses %s limit of %s %s",
					cause(), a.whose(node), r.format(node.limit[r]), resources[r].unit))
			}
		}
	}
	if window := a.smallestWindow(); used[tokens] > window && !open.embedding {
		return abi.Failf(abi.WindowExceeded, "%s, which is charged and overflows the window of %d", cause(), window).
			Over("window", window, 0, used[tokens])
	}
	return nil
}

func unknownReservation(id string) error { return fmt.Errorf("reservation %q: %w", id, ErrUnknown) }
