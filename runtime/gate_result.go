package runtime

import (
	"cmp"
	"errors"
	"strings"

	"github.com/airlock/airlock/abi"
)

// The two ways in which a guest ends its run on purpose.
var (
	errFinished   = errors.New("the guest has finished")
	errNeedsInput = errors.New("the guest has asked a question")
)

func (g *gate) finish(x *exchange) error {
	if err := g.accept(x); err != nil {
		return err
	}
	// What an agent may have changed itself is no news to its caller.
	if g.told != nil && !g.hasChangedThings {
		if err := g.markChanged(x, g.told.Resources); err != nil {
			return err
		}
	}
	return errFinished
}

// check lets a guest learn what finish would make of a result, while it can still mend it.
func (g *gate) check(x *exchange) (reply abi.CheckReply, err error) {
	given, err := g.decodeResult(x)
	if failure, ok := errors.AsType[*abi.Failure](err); ok && failure.Reason == abi.InvalidResult {
		return abi.CheckReply{Problem: failure.Message}, nil
	} else if err == nil {
		reply.ProcessLeaked, err = g.leaksProcess(x, given)
	}
	return reply, err
}

func (g *gate) decodeResult(x *exchange) (given *abi.Result, err error) {
	if err := g.checkResultSize(int64(len(x.Result))); err != nil {
		return nil, err
	}
	if len(x.Result) > 0 {
		if err := abi.Decode(x.Result, &given); err != nil {
			return nil, abi.Failf(abi.InvalidResult, "the result: %v", err)
		}
	}
	switch {
	case given == nil:
		return nil, abi.Failf(abi.InvalidResult, "the %s request has no result", x.Op)
	case resultSize(x, given) > g.runtime.options.MaxResult:
		return nil, g.checkResultSize(resultSize(x, given))
	case given.Status != "" && given.Status != abi.Done && given.Status != abi.Empty && given.Status != abi.Failed:
		return nil, abi.Failf(abi.InvalidResult, "the status %.40q is not done, empty or failed", given.Status)
	case given.Confidence < 0 || given.Confidence > 1:
		return nil, abi.Failf(abi.InvalidResult, "the confidence %v is not between 0 and 1", given.Confidence)
	case x.Op == abi.OpCheckpoint || given.Failure != nil || given.Status == abi.Failed, given.Status == abi.Empty && len(given.Output) == 0:
		return given, nil
	}
	return given, g.checkOutput(x, given.Output)
}

// accept takes the fields that are the guest's to give, and checks its evidence.
func (g *gate) accept(x *exchange) error {
	given, err := g.decodeResult(x)
	if err != nil {
		return err
	}
	g.unhold(g.contentSize)
	if x.Op == abi.OpCheckpoint {
		g.contentSize = resultSize(x, given)
		if err := g.hold(g.contentSize); err != nil {
			return err
		}
	}
	if err := g.shelf.Verify(given.Evidence, func(bytes int64) error { return x.burn(bytes * searchFuelPerByte) }); err != nil {
		return err
	}
	leaked, err := g.leaksProcess(x, given)
	if err != nil {
		return err
	}
	g.content = abi.Result{
		Status: cmp.Or(given.Status, abi.Done), Conclusion: given.Conclusion, Output: given.Output,
		Confidence: given.Confidence, Evidence: given.Evidence, Assumptions: given.Assumptions,
		Uncertainties: given.Uncertainties, Questions: given.Questions, Truncated: given.Truncated,
		Handoff: given.Handoff, ProcessLeaked: leaked,
	}
	if given.Failure != nil || given.Status == abi.Failed {
		message := cmp.Or(given.Failure, &abi.Failure{}).Message
		g.content.Failure = abi.Failf(abi.AgentFailed, "%s", cmp.Or(strings.TrimSpace(message), "the agent gave no cause"))
	}
	return nil
}

const searchFuelPerByte = 8

// resultSize counts what the host adds to each item of a list, however short it was sent.
func resultSize(x *exchange, result *abi.Result) int64 {
	texts := len(result.Assumptions) + len(result.Uncertainties) + len(result.Questions) + len(handoffTexts(result.Handoff))
	return int64(len(x.Result) + itemBytes*(4*len(result.Evidence)+texts))
}

func (g *gate) checkResultSize(size int64) error {
	if limit := g.runtime.options.MaxResult; size > limit {
		return abi.Failf(abi.InvalidResult, "the result has %s, and the limit is %s: save its bulk as an artifact", abi.Size(size), abi.Size(limit)).
			Over("max-result", limit, 0, size)
	}
	return nil
}

// report turns the way a run stopped into its result, but for the bill. A run
// that failed or asks keeps the content of its last checkpoint.
func (g *gate) report(end error) Report {
	result := g.content
	result.Denials, result.Artifacts, result.ChangedResources = g.denials.all(), g.savedArtifacts(), g.changedResources()
	if g.questions != nil {
		result.Questions = g.questions
	}
	switch {
	case end == nil:
		fail(&result, errNoResult)
	case errors.Is(end, errNeedsInput):
		result.Status, result.Failure = abi.NeedsInput, nil
	case !errors.Is(end, errFinished):
		fail(&result, end)
	case result.Failure != nil:
		result.Status = abi.Failed
	default:
		result.OK = true
	}
	return Report{Result: labelled(result, g.spec, g.model), Log: g.log.whole(), Asks: g.asked}
}

var errNoResult = abi.Failf(abi.NoResult, "the guest returned without a finish request")

func fail(result *abi.Result, cause error) {
	result.OK, result.Status, result.Failure = false, abi.Failed, asFailure(cause)
}

func labelled(result abi.Result, spec Spec, model string) abi.Result {
	result.RunID, result.Agent, result.Model = spec.Run, spec.Agent.Manifest.Name, model
	// In JSON a list is then always there, so that readers need not test for it.
	if result.Evidence == nil {
		result.Evidence = []abi.Evidence{}
	}
	for _, list := range []*[]string{&result.Assumptions, &result.Uncertainties, &result.Questions} {
		if *list == nil {
			*list = []string{}
		}
	}
	return result
}
