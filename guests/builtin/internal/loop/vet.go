package loop

import (
	"fmt"

	"github.com/airlock/airlock/abi"
)

const (
	// overflowName is the artifact that keeps a result that was too large.
	overflowName = "whole-result.json"
	keptBytes    = 1000
)

// vet returns a result that the host will take, or else what the model has to mend.
// One that is too large, or repeats raw output, is sent back once.
func (l *loop) vet(result abi.Result) (_ *abi.Result, problem string, _ error) {
	verdict, err := l.run.Check(l.withCaveats(result))
	advice := fmt.Sprintf("Give what you conclude in a few words of your own, and keep any bulk with %s.", saveTool)
	switch {
	case err != nil:
		return nil, "", err
	case verdict.Problem == "" && verdict.ProcessLeaked && !l.warnedOfBulk:
		l.warnedOfBulk = true
		return nil, "The result repeats a long stretch of a tool's output. " + advice, nil
	case verdict.Problem == "":
		return &result, "", nil
	}
	problem = "The result was refused: " + verdict.Problem + "."
	// If the host takes less of the same, the size was all that was wrong.
	short := abi.Result{
		Status: result.Status, Failure: result.Failure, Output: result.Output, Confidence: result.Confidence, Truncated: true,
		Conclusion:    clip(result.Conclusion, keptBytes),
		Uncertainties: []string{fmt.Sprintf("The result was too large, and was cut. The artifact %q has all of it.", overflowName)},
	}
	if verdict, err = l.run.Check(l.withCaveats(short)); err != nil || verdict.Problem != "" {
		return nil, problem, err
	}
	if !l.warnedOfBulk {
		l.warnedOfBulk = true
		return nil, problem + " " + advice, nil
	}
	whole, err := abi.Encode(object{
		"conclusion": result.Conclusion, "evidence": result.Evidence, "assumptions": result.Assumptions,
		"uncertainties": result.Uncertainties, "handoff": result.Handoff,
	})
	if err == nil {
		err = l.run.Save(overflowName, string(whole))
	}
	if err != nil {
		return nil, "", fmt.Errorf("%s Nor could it be saved: %w", problem, err)
	}
	return &short, "", nil
}
