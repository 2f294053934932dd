package runtime

import (
	"encoding/json"
	"slices"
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

// withoutSecrets is for a key that has found its way into an attached diff.
func (r *Runtime) withoutSecrets(brief abi.Brief) abi.Brief {
	if len(r.options.Secrets) == 0 {
		return brief
	}
	brief.Resources = slices.Clone(brief.Resources)
	texts := []*string{&brief.Goal, &brief.Expect, &brief.Common}
	for i := range brief.Resources {
		texts = append(texts, &brief.Resources[i].Name, &brief.Resources[i].Content)
	}
	for _, list := range []*[]string{&brief.Facts, &brief.Constraints, &brief.Examples} {
		*list = slices.Clone(*list)
		for i := range *list {
			texts = append(texts, &(*list)[i])
		}
	}
	for _, text := range texts {
		*text = r.secrets.Text(*text)
	}
	if json.Valid(brief.Input) {
		brief.Input = r.secrets.JSON(brief.Input)
	}
	return brief
}
