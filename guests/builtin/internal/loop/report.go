package loop

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/airlock/airlock/abi"
)

// A report is the arguments of the tool that ends the run, as loosely as models write them.
type report struct {
	Status                     string
	Conclusion                 string
	Output                     json.RawMessage
	Confidence                 json.RawMessage
	Evidence                   []struct{ Source, Quote string }
	Assumptions, Uncertainties texts
	Handoff                    *reportedSheet
}

// texts is a list of strings, or one.
type texts []string

func (t *texts) UnmarshalJSON(data []byte) error {
	var one string
	if json.Unmarshal(data, &one) != nil {
		return json.Unmarshal(data, (*[]string)(t))
	}
	if one != "" {
		*t = texts{one}
	}
	return nil
}

// lineNumbers are what Read puts before each line, and models copy into their quotations.
var lineNumbers = regexp.MustCompile(`(?m)^ *\d+\t`)

// report returns the result, or else what the model has to mend.
func (l *loop) report(arguments string) (_ *abi.Result, problem string, _ error) {
	var r report
	if err := json.Unmarshal([]byte(arguments), &r); err != nil {
		return nil, "The arguments do not fit the tool's schema: " + clip(strings.TrimPrefix(err.Error(), "json: "), 300) + ".", nil
	}
	result := &abi.Result{
		Status: abi.Status(cmp.Or(strings.ToLower(r.Status), string(abi.Done))), Conclusion: strings.TrimSpace(r.Conclusion),
		Output: r.Output, Confidence: confidence(r.Confidence), Assumptions: r.Assumptions, Uncertainties: r.Uncertainties,
	}
	if r.Handoff != nil {
		result.Handoff = l.handoffFrom(*r.Handoff)
	}
	for _, item := range r.Evidence {
		result.Evidence = append(result.Evidence, abi.Evidence{Source: item.Source, Quote: lineNumbers.ReplaceAllString(item.Quote, "")})
	}
	if result.Conclusion == "" {
		return nil, "The conclusion is empty.", nil
	}
	if l.toolbox.wantsOutput && len(result.Output) == 0 && result.Status != abi.Failed {
		return nil, "The output is missing, and it is required even if nothing was found.", nil
	}
	if result.Status == abi.Failed {
		result.Failure = abi.Failf(abi.AgentFailed, "%s", clip(result.Conclusion, 300))
	}
	if busy := l.team.busy(); len(busy) > 0 && !l.warnedOfChildren {
		l.warnedOfChildren = true
		return nil, fmt.Sprintf("The steps %q have not ended. Answer, wait for or stop them with %s.", busy, continueTool), nil
	}
	return l.vet(*result)
}

// reportIn finds a report in a message, which is where a model that is poor at tool calls puts it.
func (l *loop) reportIn(text string) (_ *abi.Result, problem string, _ error) {
	text = strings.TrimSpace(strings.Trim(strings.TrimPrefix(text, "```json"), "`"))
	var fields struct{ Conclusion *string }
	switch {
	case json.Unmarshal([]byte(text), &fields) == nil && fields.Conclusion != nil && (!l.toolbox.wantsOutput || strings.Contains(text, `"output"`)):
		return l.report(text)
	case l.toolbox.wantsOutput && json.Valid([]byte(text)):
		wrapped, _ := json.Marshal(object{"conclusion": text, "output": json.RawMessage(text)})
		return l.report(string(wrapped))
	}
	return nil, "", nil
}

// confidence reads 0.8, "0.8", 80 and "80%" alike, and anything else as none.
func confidence(raw json.RawMessage) float64 {
	value, err := strconv.ParseFloat(strings.Trim(string(raw), `"% `), 64)
	if value > 10 {
		value /= 100
	}
	if err != nil || !(value >= 0 && value <= 1) {
		return 0
	}
	return value
}

// unstructured is the last resort, for a model that answers but will not report.
func (l *loop) unstructured(text string) (*abi.Result, error) {
	// The second message may add to the first, correct it, or only say "done".
	if l.answer != text {
		text = strings.TrimSpace(l.answer + "\n\n" + text)
	}
	l.caveats = append(l.caveats, "The model answered in plain text, with no evidence or confidence.")
	return l.plain(text)
}

func (l *loop) plain(text string) (*abi.Result, error) {
	l.warnedOfBulk = true
	result, problem, err := l.vet(abi.Result{Conclusion: text})
	if problem != "" {
		err = errors.New(problem)
	}
	return result, err
}

func (l *loop) withCaveats(result abi.Result) abi.Result {
	result.Truncated = result.Truncated || l.truncated || l.team.truncated()
	result.Uncertainties = slices.Concat(result.Uncertainties, l.caveats, l.team.caveats())
	if result.Handoff == nil && (l.truncated || l.run.Task != "") {
		result.Handoff = l.handoff(result)
	}
	for _, a := range l.toolbox.attachments {
		if a.seen < len(a.Content) {
			result.Truncated = true
			result.Uncertainties = append(result.Uncertainties,
				fmt.Sprintf("Of the %d bytes of the attachment %q, the agent read only the first %d without a gap.", len(a.Content), a.Name, a.seen))
		}
	}
	return result
}

func (l *loop) progress() string {
	const shown = 12
	text := fmt.Sprintf("Tool calls so far: %d.", len(l.steps))
	if len(l.steps) > 0 {
		text += " The last were:\n- " + strings.Join(latest(l.steps, shown), "\n- ")
	}
	if l.notes != "" {
		text += "\nThe model's last note: " + clip(l.notes, 2000)
	}
	return text
}

func (l *loop) partial() abi.Result {
	result := abi.Result{Conclusion: "The agent did not finish. " + l.progress(), Truncated: true}
	result.Handoff = l.handoff(result)
	return l.withCaveats(result)
}
