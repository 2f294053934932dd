package runtime

import (
	"encoding/json"
	"slices"
	"unicode/utf8"

	"github.com/airlock/airlock/abi"
)

const itemBytes = 16

// checkBrief returns the size of all that an instance is given.
func checkBrief(spec Spec, options Options) (size int64, err error) {
	brief := spec.Brief
	if brief.Goal == "" && len(brief.Input) == 0 {
		return 0, abi.Failf(abi.InvalidBrief, "the brief has neither a goal nor an input")
	}
	texts := append(textsOf(&brief), new(string(brief.Input)), new(string(brief.OutputSchema)))
	for _, artifact := range spec.Artifacts {
		texts = append(texts, &artifact.Content)
	}
	for _, text := range texts {
		if !utf8.ValidString(*text) {
			return 0, abi.Failf(abi.InvalidBrief, "the brief holds text that is not valid UTF-8: %.40q", *text)
		}
	}
	size = briefSize(brief)
	if limit := options.MaxBrief; size > limit {
		return 0, abi.Failf(abi.InvalidBrief, "the brief has %s, and the limit is %s", abi.Size(size), abi.Size(limit)).
			Over("max-brief", limit, 0, size)
	}
	if size, limit := artifactsSize(spec.Artifacts), options.MaxArtifacts+128*maxArtifacts; size > limit {
		return 0, abi.Failf(abi.InvalidBrief, "the brief's artifacts have %s, and the limit is %s", abi.Size(size), abi.Size(options.MaxArtifacts)).
			Over("max-artifacts", options.MaxArtifacts, 0, size)
	}
	for _, value := range []json.RawMessage{brief.Input, brief.OutputSchema} {
		if len(value) > 0 && !json.Valid(value) {
			return 0, abi.Failf(abi.InvalidBrief, "the brief's input or output schema is not valid JSON: %.40q", value)
		}
	}
	return size + inheritedSize(spec), nil
}

// briefSize counts an empty item of a list too.
func briefSize(brief abi.Brief) int64 {
	const notInAList = 3 // common, goal and expect
	texts := textsOf(&brief)
	size := len(brief.Input) + len(brief.OutputSchema) + itemBytes*(len(texts)-notInAList)
	for _, text := range texts {
		size += len(*text)
	}
	return int64(size)
}

// proseOf returns the texts of a brief that a model has to see whole.
func proseOf(brief *abi.Brief) []*string {
	texts := appendItems([]*string{&brief.Common, &brief.Goal, &brief.Expect}, brief.Facts, brief.Constraints, brief.Examples)
	return append(texts, handoffTexts(brief.Handoff)...)
}

func textsOf(brief *abi.Brief) []*string {
	texts := proseOf(brief)
	for i := range brief.Resources {
		resource := &brief.Resources[i]
		texts = append(texts, &resource.Name, &resource.Version, &resource.Content)
	}
	return texts
}

func handoffTexts(sheet *abi.Handoff) []*string {
	if sheet == nil {
		return nil
	}
	texts := appendItems([]*string{&sheet.Goal}, sheet.Done, sheet.Problems, sheet.ToDo, sheet.Files)
	for i := range sheet.Decisions {
		texts = append(texts, &sheet.Decisions[i].What, &sheet.Decisions[i].Why)
	}
	return texts
}

func appendItems(texts []*string, lists ...[]string) []*string {
	for _, list := range lists {
		for i := range list {
			texts = append(texts, &list[i])
		}
	}
	return texts
}

// withoutSecrets is for a key that has found its way into an attached diff.
func (r *Runtime) withoutSecrets(brief abi.Brief) abi.Brief {
	if len(r.options.Secrets) == 0 {
		return brief
	}
	// The lists are the caller's.
	lists := []*[]string{&brief.Facts, &brief.Constraints, &brief.Examples}
	if brief.Resources = slices.Clone(brief.Resources); brief.Handoff != nil {
		sheet := *brief.Handoff
		sheet.Decisions, brief.Handoff = slices.Clone(sheet.Decisions), &sheet
		lists = append(lists, &sheet.Done, &sheet.Problems, &sheet.ToDo, &sheet.Files)
	}
	for _, list := range lists {
		*list = slices.Clone(*list)
	}
	for _, text := range textsOf(&brief) {
		*text = r.secrets.Text(*text)
	}
	if json.Valid(brief.Input) {
		brief.Input = r.secrets.JSON(brief.Input)
	}
	return brief
}
