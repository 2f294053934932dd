package runtime

import (
	"encoding/json"
	"unicode/utf8"

	"github.com/airlock/airlock/abi"
)

const itemBytes = 16

func checkBrief(brief abi.Brief, limit int64) (size int64, err error) {
	if brief.Goal == "" && len(brief.Input) == 0 {
		return 0, abi.Failf(abi.InvalidBrief, "the brief has neither a goal nor an input")
	}
	for _, text := range briefTexts(brief) {
		if !utf8.ValidString(text) {
			return 0, abi.Failf(abi.InvalidBrief, "the brief holds text that is not valid UTF-8: %.40q", text)
		}
	}
	if size = briefSize(brief); size > limit {
		return 0, abi.Failf(abi.InvalidBrief, "the brief has %s, and the limit is %s", abi.Size(size), abi.Size(limit)).
			Over("max-brief", limit, 0, size)
	}
	for _, value := range []json.RawMessage{brief.Input, brief.OutputSchema} {
		if len(value) > 0 && !json.Valid(value) {
			return 0, abi.Failf(abi.InvalidBrief, "the brief's input or output schema is not valid JSON: %.40q", value)
		}
	}
	return size, nil
}

// briefSize counts an empty item of a list too.
func briefSize(brief abi.Brief) int64 {
	size := itemBytes * int64(len(brief.Facts)+len(brief.Constraints)+len(brief.Examples)+3*len(brief.Resources))
	for _, text := range briefTexts(brief) {
		size += int64(len(text))
	}
	return size
}

func briefTexts(brief abi.Brief) []string {
	texts := []string{brief.Goal, brief.Expect, brief.Common, string(brief.Input), string(brief.OutputSchema)}
	texts = append(append(append(texts, brief.Facts...), brief.Constraints...), brief.Examples...)
	for _, resource := range brief.Resources {
		texts = append(texts, resource.Name, resource.Version, resource.Content)
	}
	return texts
}
