package ledger_test

import (
	"sync"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/ledger"
)

// The price in millionths of a dollar for a token, so that the auditor needs only whole numbers.
const inputMicros, cachedMicros, outputMicros = 3, 1, 10

var racePrice = &ledger.Price{Input: inputMicros, CachedInput: cachedMicros, Output: outputMicros}

type spend struct{ tokens, micros int64 }

func spendOf(prompt, cached, completion int64) spend {
	return spend{prompt + completion, (prompt-cached)*inputMicros + cached*cachedMicros + completion*outputMicros}
}

func (s spend) plus(other spend) spend {
	return spend{s.tokens + other.tokens, s.micros + other.micros}
}
func (s spend) minus(other spend) spend { return s.plus(spend{-other.tokens, -other.micros}) }

// within treats a limit of 0 as none.
func (s spend) within(limit spend) bool {
	return (limit.tokens == 0 || s.tokens <= limit.tokens) && (limit.micros == 0 || s.micros <= limit.micros)
}

// A node is an account as the auditor sees it.
type node struct {
	id       string
	parent   *node
	children []*node
	limit    spend

	billed, inFlight spend
	calls            int64
}

// An auditor is a model of the budget that shares no code with the ledger. It
// hears of a call after the ledger grants it and before the ledger settles it,
// so it never counts more in flight, or less billed, than is true.
type auditor struct {
	t  *testing.T
	mu sync.Mutex
	// unjudged says that refusals may rest on what parents keep back, which the model lacks.
	unjudged bool
	refused  int
}

func (a *auditor) send(caller *node, worst spend) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for n := caller; n != nil; n = n.parent {
		n.calls++
		if n.inFlight = n.inFlight.plus(worst); !n.billed.plus(n.inFlight).within(n.limit) {
			a.t.Errorf("%s has %+v billed and %+v in flight, over its limit of %+v", n.id, n.billed, n.inFlight, n.limit)
		}
	}
}

func (a *auditor) bill(caller *node, worst, used spend) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for n := caller; n != nil; n = n.parent {
		n.inFlight, n.billed = n.inFlight.minus(worst), n.billed.plus(used)
	}
}

// refuse checks that a refusal follows from billed spend alone.
func (a *auditor) refuse(caller *node, least spend, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.refused++; a.unjudged {
		return
	}
	for n := caller; n != nil; n = n.parent {
		if !n.billed.plus(least).within(n.limit) {
			return
		}
	}
	a.t.Errorf("%s was refused %+v, which fits beside all that was billed: %v", caller.id, least, err)
}

func (a *auditor) checkBill(n *node, bill abi.Usage) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if bill.TotalTokens != n.billed.tokens || bill.CostUSD != float64(n.billed.micros)/1e6 || bill.ModelCalls != n.calls || bill.UnreservedTokens != 0 {
		a.t.Errorf("%s has the bill %+v, want %+v in %d calls", n.id, bill, n.billed, n.calls)
	}
}
