package research

import (
	"github.com/airlock/airlock/abi"
)

const (
	// densestBytes is a low guess at the bytes of a token. A guess that is too low
	// only makes fewer readers run at once.
	densestBytes = 2
	// choiceTokens is what a call to choose takes beside its quotations.
	choiceTokens = 250
	readBytes    = 16 << 10
)

// A need is the most that some work is likely to take.
type need struct{ tokens, modelCalls, toolCalls int64 }

func (n need) plus(other need, times int64) need {
	return need{n.tokens + times*other.tokens, n.modelCalls + times*other.modelCalls, n.toolCalls + times*other.toolCalls}
}

// A purse lets a reader start beside others only if the budget covers them all.
// Otherwise they would race for it, and a less relevant file could win.
type purse struct {
	forecast *forecast
	start    abi.Limits
	// promised is to the readers that have not finished.
	promised need
	// These tell what choosing will take.
	answered              map[int]bool
	findings, quotedBytes int64
	// A guest is told no price, so it learns one from the readers' bills.
	dollarsPerToken float64
	priced          bool
}

func (p *purse) need(f *file) need {
	r := p.forecast.of(f.Size/densestBytes+1, "")
	// A reply that is cut takes a further call.
	return need{r.promptTokens + r.calls*p.forecast.whole.replyTokens, 2 * r.calls, 2 + f.Size/readBytes}
}

// choosing is what is kept from the readers, and never more than half.
func (p *purse) choosing() need {
	tokens := choiceTokens*int64(len(p.answered)+1) + p.quotedBytes/densestBytes
	calls := int64(len(p.forecast.questions)) + 2*p.findings/comparedAtOnce
	return need{tokens: min(tokens, max(p.start.Tokens/2, 0)), modelCalls: min(calls, max(p.start.ModelCalls/2, 0))}
}

func (p *purse) covers(left abi.Limits, f *file) bool {
	reading, kept := p.promised.plus(p.need(f), 1), p.choosing()
	// The host keeps a fifth for a parent, which the budget shows and no child can spend.
	kept.tokens = max(kept.tokens, min(p.start.Tokens/5, p.start.Window))
	all := reading.plus(kept, 1)
	dollars := p.dollarsPerToken*float64(all.tokens) + p.start.Cost/5
	return holdsEnough(left.Tokens, all.tokens) && holdsEnough(left.ModelCalls, all.modelCalls) && holdsEnough(left.ToolCalls, all.toolCalls) &&
		(left.Cost == 0 || p.priced && left.Cost >= dollars)
}

func holdsEnough(left, needed int64) bool { return left == 0 || left >= needed }

// rest is the limits of a reader that runs alone, on all that choosing can spare.
func (p *purse) rest(left abi.Limits) abi.Limits {
	kept := p.choosing()
	return abi.Limits{Tokens: less(left.Tokens, kept.tokens), ModelCalls: less(left.ModelCalls, kept.modelCalls)}
}

func less(left, kept int64) int64 {
	if left != 0 && left <= kept {
		return abi.None
	}
	return max(left-kept, 0)
}

func (p *purse) promise(f *file) { p.promised = p.promised.plus(p.need(f), 1) }

func (p *purse) settle(f *file, bill abi.Usage) {
	p.promised = p.promised.plus(p.need(f), -1)
	if bill.TotalTokens > 0 {
		p.priced, p.dollarsPerToken = true, max(p.dollarsPerToken, bill.CostUSD/float64(bill.TotalTokens))
	}
	for question, findings := range f.found {
		for _, found := range findings {
			p.answered[question] = true
			p.findings, p.quotedBytes = p.findings+1, p.quotedBytes+int64(len(found.evidence.Quote))
		}
	}
}
