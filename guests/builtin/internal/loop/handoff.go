package loop

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/airlock/airlock/abi"
)

var handoffSchema = object{
	"type": "object", "description": "For an agent that takes over, and sees nothing else of your work.",
	"properties": object{
		"done": someStrings, "problems": someStrings, "to_do": someStrings, "files": someStrings,
		"decisions": object{"type": "array", "items": objectOf(object{"what": aString, "why": aString}, "what", "why")},
	},
}

// A reportedSheet is a hand-off as loosely as models write it.
type reportedSheet struct {
	Goal                  string
	Done, Problems, Files texts
	ToDo                  texts `json:"to_do"`
	Decisions             []decision
}

type decision abi.Decision

func (d *decision) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &d.What) == nil {
		return nil
	}
	return json.Unmarshal(data, (*abi.Decision)(d))
}

// handoffFrom lets the model say what still holds. Where it says nothing at all of
// what was done or decided, the earlier sheet stands.
func (l *loop) handoffFrom(reported reportedSheet) *abi.Handoff {
	sheet := abi.Handoff{
		Goal: cmp.Or(reported.Goal, l.sheetGoal()), Done: reported.Done, Problems: reported.Problems, ToDo: reported.ToDo, Files: reported.Files,
	}
	for _, d := range reported.Decisions {
		sheet.Decisions = append(sheet.Decisions, abi.Decision(d))
	}
	if reported.Done == nil {
		sheet.Done = l.sheet.Done
	}
	if reported.Decisions == nil {
		sheet.Decisions = l.sheet.Decisions
	}
	if reported.Files == nil {
		sheet.Files = l.sheetFiles()
	}
	return &sheet
}

// handoff is the sheet that takes no model to write: the earlier one, and what has happened since.
func (l *loop) handoff(result abi.Result) *abi.Handoff {
	const recent = 12
	sheet := abi.Handoff{Goal: l.sheetGoal(), Decisions: l.sheet.Decisions, ToDo: l.sheet.ToDo, Files: l.sheetFiles()}
	sheet.Problems = bounded(slices.Concat(l.sheet.Problems, latest(l.problems, recent/2), latest(l.team.caveats(), recent/2)))
	done := slices.Clone(l.sheet.Done)
	if !result.Truncated && result.Failure == nil {
		sheet.Done = bounded(append(done, clip(result.Conclusion, keptBytes)))
		return &sheet
	}
	for _, step := range latest(l.team.ended, recent) {
		if step.Result.OK {
			done = append(done, fmt.Sprintf("The step %q found: %s", step.ID, oneLine(step.Result.Conclusion, 300)))
		}
	}
	for _, step := range latest(l.steps, recent) {
		done = append(done, "Called "+step)
	}
	if notes := cmp.Or(l.notes, l.history.summary); notes != "" {
		done = append(done, "Noted: "+clip(notes, keptBytes))
	}
	if sheet.Done = bounded(done); len(sheet.ToDo) == 0 {
		sheet.ToDo = []string{"Finish the goal. The work stopped part of the way."}
	}
	return &sheet
}

// bounded keeps a sheet from growing with each agent that it passes through.
func bounded(items []string) []string {
	room := 8 << 10
	for i, item := range slices.Backward(items) {
		if room -= len(item); room < 0 {
			return append([]string{"(Earlier items are left out.)"}, items[i+1:]...)
		}
	}
	return items
}

func (l *loop) sheetGoal() string { return clip(cmp.Or(l.sheet.Goal, l.goal), 2*keptBytes) }

func (l *loop) sheetFiles() []string {
	const most = 40
	files := slices.AppendSeq(slices.Concat(l.sheet.Files, latest(l.files, most)), maps.Keys(l.saved))
	slices.Sort(files)
	return slices.Compact(files)
}

func (l *loop) noteFile(args json.RawMessage) {
	var named struct {
		Path string `json:"file_path"`
	}
	if json.Unmarshal(args, &named) == nil && named.Path != "" {
		path := clip(named.Path, 300)
		l.files = append(slices.DeleteFunc(l.files, func(old string) bool { return old == path }), path)
	}
}

func latest[T any](items []T, most int) []T { return items[max(len(items)-most, 0):] }

func describeSheet(sheet abi.Handoff) string {
	var decisions []string
	for _, d := range sheet.Decisions {
		decisions = append(decisions, fmt.Sprintf("%s (why: %s)", d.What, cmp.Or(d.Why, "not given")))
	}
	var p page
	p.section("Goal", sheet.Goal)
	p.section("Done", sheet.Done...)
	p.section("Decisions", decisions...)
	p.section("Problems", sheet.Problems...)
	p.section("To do", sheet.ToDo...)
	p.section("Files", sheet.Files...)
	return p.text()
}
