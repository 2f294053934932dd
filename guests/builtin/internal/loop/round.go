package loop

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/sdk"
)

// A round is one turn's dealings with children.
type round struct {
	recruits []recruit
	// waiters are the outputs of calls of Continue.
	waiters []*output
}

type recruit struct {
	sdk.Step
	out            *output
	review, digest bool
}

// play starts the round's steps, waits, and gives each call its output, of about room bytes.
func (l *loop) play(r round, room int) error {
	if len(r.recruits)+len(r.waiters) == 0 {
		return nil
	}
	var news map[string]bool
	l.aside(func() {
		if err := l.recruit(r.recruits); err != nil {
			for _, recruit := range r.recruits {
				recruit.out.err = fmt.Errorf("no step of this turn was started: %w", err)
			}
			r.recruits = nil
		}
		if len(r.recruits)+len(r.waiters) > 0 {
			news = l.team.wait()
		}
	})
	if news == nil || l.team.Err() != nil {
		return l.team.Err()
	}
	outs, places := r.waiters, map[string]*output{}
	for _, recruit := range r.recruits {
		outs, places[recruit.ID] = append(outs, recruit.out), recruit.out
	}
	// Steps are shown in the plan's order, and not as they came, so that a resumed run has the same prompt.
	shown := slices.DeleteFunc(l.team.Outcomes(), func(o sdk.Outcome) bool { return !news[o.ID] && places[o.ID] == nil && o.State == sdk.Ended })
	room = max(room*len(outs)/max(len(shown), 1), 200)
	for _, step := range shown {
		text := describeStep(step)
		if len(text) > room {
			text = shorten(text, room) + fmt.Sprintf("\n[%s has all of it, as %q.]", artifactTool, step.ID+"/"+resultPart)
		}
		cmp.Or(places[step.ID], outs[0]).text += text + "\n"
	}
	warning, err := l.compare()
	outs[len(outs)-1].text += warning
	for _, out := range outs {
		out.text, out.fitted = cmp.Or(strings.TrimSpace(out.text), "There is nothing more to show."), true
	}
	return err
}

// recruit puts all of a turn's steps in the plan, or none.
func (l *loop) recruit(recruits []recruit) error {
	steps := make([]sdk.Step, len(recruits))
	for i := range recruits {
		r := &recruits[i]
		for r.ID == "" {
			id := l.team.nextID()
			if _, taken := l.team.step(id); !taken && !slices.ContainsFunc(recruits, func(other recruit) bool { return other.ID == id }) {
				r.ID = id
			}
		}
		if r.digest {
			if left, err := l.run.Budget(); err != nil || left.Depth == abi.None || left.Children != 0 && left.Children < 2 {
				return cmp.Or(err, errors.New("too few agents can still be started for a digest"))
			}
			digest, err := l.run.Digest(r.Task.Brief.Goal, l.history.messages())
			if err != nil {
				return err
			}
			r.Task.Brief.Resources = append(r.Task.Brief.Resources, digest)
		}
		steps[i] = r.Step
	}
	if err := l.team.Replace(steps...); err != nil {
		return err
	}
	for _, r := range recruits {
		l.team.reviewed[r.ID] = r.review
	}
	return nil
}

// describeStep leaves out handles, times and bills, which may differ in a resumed run.
func describeStep(step sdk.Outcome) string {
	result := step.Result
	view := struct {
		ID               string          `json:"id"`
		Status           string          `json:"status"`
		Failure          string          `json:"failure,omitempty"`
		Questions        []string        `json:"questions,omitempty"`
		Truncated        bool            `json:"truncated,omitempty"`
		ProcessLeaked    bool            `json:"process_leaked,omitempty"`
		ChangedResources []string        `json:"changed_resources,omitempty"`
		Conclusion       string          `json:"conclusion,omitempty"`
		Output           json.RawMessage `json:"output,omitempty"`
		Confidence       float64         `json:"confidence,omitempty"`
		Evidence         []abi.Evidence  `json:"evidence,omitempty"`
		Assumptions      []string        `json:"assumptions,omitempty"`
		Uncertainties    []string        `json:"uncertainties,omitempty"`
		Artifacts        []string        `json:"artifacts,omitempty"`
	}{ID: step.ID, Status: string(step.State), Failure: describeFailure(result.Failure), Questions: result.Questions}
	switch step.State {
	case sdk.Asking:
		view.Status = string(abi.NeedsInput)
	case sdk.Ended:
		view.Status, view.Truncated, view.ProcessLeaked = string(result.Status), result.Truncated, result.ProcessLeaked
		view.Conclusion, view.Output, view.Confidence, view.Evidence = result.Conclusion, result.Output, result.Confidence, result.Evidence
		view.Assumptions, view.Uncertainties, view.ChangedResources = result.Assumptions, result.Uncertainties, result.ChangedResources
	}
	for _, artifact := range result.Artifacts {
		view.Artifacts = append(view.Artifacts, fmt.Sprintf("%s/%s (%d bytes)", step.ID, artifact.Name, artifact.Bytes))
	}
	encoded, _ := abi.Encode(view)
	return string(encoded)
}

func describeFailure(failure *abi.Failure) string {
	switch {
	case failure == nil:
		return ""
	// The message of an overrun tells of what was used, which hangs on the pace of other agents.
	case failure.Limit != 0 && failure.Reason != abi.WindowExceeded && failure.Reason != abi.InvalidResult && failure.Reason != abi.InvalidBrief:
		return fmt.Sprintf("%s (setting: %s)", failure.Reason, failure.Setting)
	}
	return clip(failure.Error(), 600)
}
