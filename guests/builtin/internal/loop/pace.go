package loop

import (
	"cmp"
	"fmt"

	"github.com/airlock/airlock/abi"
)

// pace remembers what turns have taken of the limits whose price only the host knows.
type pace struct {
	// left is the budget before the last turn, and most is what the dearest turn took.
	left, most abi.Limits
}

func (p *pace) observe(left abi.Limits) {
	p.most.Cost = max(p.most.Cost, p.left.Cost-max(left.Cost, 0))
	p.most.Fuel = max(p.most.Fuel, p.left.Fuel-left.Fuel)
	p.most.Timeout = max(p.most.Timeout, p.left.Timeout-left.Timeout)
	p.left = left
}

// aside waits for others. What they take says nothing of the price of a turn.
func (l *loop) aside(wait func()) {
	if left, err := l.run.Budget(); err == nil {
		l.pace.observe(left)
	}
	wait()
	if left, err := l.run.Budget(); err == nil {
		l.pace.left = left
	}
}

// reportTokens is what a result is expected to take at most.
func (l *loop) reportTokens() int64 { return min(l.replyTokens, 1000) }

// shortage says why this turn has to be the last, if it has to.
func (l *loop) shortage(turn int, promptTokens int64) (string, error) {
	left, err := l.run.Budget()
	if err != nil {
		return "", err
	}
	l.pace.observe(left)
	lack := l.lack(left, promptTokens)
	if maxTurns := cmp.Or(l.config.MaxTurns, defaultMaxTurns); lack == "" && turn >= maxTurns {
		return fmt.Sprintf("its %d turns are used up (maxTurns)", maxTurns), nil
	}
	l.spent = lack != ""
	return lack, nil
}

func (l *loop) lack(left abi.Limits, promptTokens int64) string {
	most := l.pace.most
	// One more turn has to leave enough for the call that reports.
	switch {
	case left.ModelCalls != 0 && left.ModelCalls < 2:
		return "its model calls are used up (setting: model-calls)"
	case left.ToolCalls == abi.None && l.wantsTools:
		return "its tool calls are used up (setting: tool-calls)"
	case left.Tokens != 0 && left.Tokens < 2*(promptTokens+l.reportTokens()):
		return "its tokens are nearly used up (setting: tokens)"
	case left.Cost != 0 && left.Cost < 3*most.Cost:
		return "its money is nearly used up (setting: cost)"
	case left.Fuel != 0 && left.Fuel < 3*most.Fuel:
		return "its fuel is nearly used up (setting: fuel)"
	case left.Timeout != 0 && left.Timeout < 2*most.Timeout:
		return "its time is nearly up (setting: timeout)"
	}
	return ""
}

// canSpare reports whether a call of this size leaves enough to report, and so many tokens.
func (l *loop) canSpare(tokens, kept int64) (bool, error) {
	left, err := l.run.Budget()
	return err == nil && (left.ModelCalls == 0 || left.ModelCalls > 2) &&
		(left.Tokens == 0 || left.Tokens > tokens+kept) &&
		(left.Cost == 0 || left.Cost > 4*l.pace.most.Cost), err
}

// fitLastCall makes the history fit the tokens that are left, as well as the window.
func (l *loop) fitLastCall() error {
	limit := l.window - l.replyTokens
	if left := l.pace.left.Tokens; left != 0 {
		limit = min(limit, left-min(l.reportTokens(), left/3))
	}
	_, _, err := l.fit(limit)
	return err
}
