package feed

import (
	"fmt"
	"slices"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/runes"
	"github.com/airlock/airlock/runtime"
)

// MaxEvent bounds the JSON of an event as it is kept. A larger one has its long texts
// cut, and keeps only the headline of its brief or result. Each cut ends with a remark
// in square brackets. Artifacts never have their content. The journal has everything.
const MaxEvent = 16 << 10

const maxQuestions = 8

func encode(event runtime.Event) []byte {
	if event.Result != nil && len(event.Result.Artifacts) > 0 {
		result := *event.Result
		result.Artifacts, event.Result = slices.Clone(result.Artifacts), &result
		for i := range result.Artifacts {
			result.Artifacts[i].Content = ""
		}
	}
	// A brief that is about to be refused may hold JSON that cannot be encoded.
	data, err := abi.Encode(event)
	// One byte of text can take six of JSON, so the first cut may not be enough.
	for keep := 4096; keep > 0 && (err != nil || len(data) > MaxEvent); keep /= 4 {
		data, err = abi.Encode(trimmed(event, keep))
	}
	if err != nil {
		data, _ = abi.Encode(runtime.Event{Kind: event.Kind, Run: event.Run, Path: event.Path, Text: "[the rest is left out]"})
	}
	return data
}

func trimmed(event runtime.Event, keep int) runtime.Event {
	for _, text := range []*string{&event.Agent, &event.Text, &event.Status, &event.Detail} {
		*text = cut(*text, keep)
	}
	if event.Brief != nil {
		event.Brief = &abi.Brief{Goal: cut(event.Brief.Goal, keep) + " [the rest of the brief is left out]"}
	}
	if event.Error != nil {
		event.Error = new(*event.Error)
		event.Error.Message = cut(event.Error.Message, keep)
	}
	if event.Result != nil {
		event.Result = headline(*event.Result, keep)
	}
	return event
}

func headline(whole abi.Result, keep int) *abi.Result {
	result := &abi.Result{
		RunID: whole.RunID, Agent: cut(whole.Agent, keep), Model: cut(whole.Model, keep), OK: whole.OK, Status: whole.Status, Handle: whole.Handle,
		Conclusion: cut(whole.Conclusion, keep) + " [the rest of the result is left out]",
		Confidence: whole.Confidence, Truncated: whole.Truncated, ProcessLeaked: whole.ProcessLeaked, Usage: whole.Usage,
	}
	for _, question := range whole.Questions[:min(len(whole.Questions), maxQuestions)] {
		result.Questions = append(result.Questions, cut(question, keep))
	}
	if whole.Failure != nil {
		result.Failure = new(*whole.Failure)
		result.Failure.Message = cut(whole.Failure.Message, keep)
	}
	return result
}

func cut(text string, keep int) string {
	if len(text) <= keep {
		return text
	}
	keep = runes.Boundary(text, keep)
	return fmt.Sprintf("%s… [%d more bytes]", text[:keep], len(text)-keep)
}
