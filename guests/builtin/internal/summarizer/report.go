package summarizer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/builtin/internal/text"
)

const (
	droppedArtifact = "dropped.md"
	// maxNamed bounds the list of unread sources. The count is always whole.
	maxNamed = 40
)

// output has its schema in the module's manifest.
type output struct {
	Points []point `json:"points"`
	// Facts counts those of the first pass.
	Facts int `json:"facts"`
	// PassedOver counts the sentences from which it drew none.
	Sentences  int `json:"sentences"`
	PassedOver int `json:"passed_over"`
	Dropped    struct {
		Facts    int      `json:"facts"`
		Topics   []string `json:"topics"`
		Artifact string   `json:"artifact,omitempty"`
	} `json:"dropped"`
	Unread []unread `json:"unread,omitempty"`
}

type point struct {
	Text   string `json:"text"`
	Source string `json:"source"`
}

type unread struct {
	Source string `json:"source"`
	Reason string `json:"reason"`
}

// checkpoint leaves the best facts so far, for a run that a limit stops.
func (s *summarizer) checkpoint() error {
	var points []point
	for _, f := range mostNeeded(s.facts, maxPoints) {
		points = append(points, point{f.text, f.source})
	}
	note := fmt.Sprintf("The summary was not finished. These are %d of the %d facts that had been extracted.", len(points), len(s.facts))
	return s.run.Checkpoint(abi.Result{Conclusion: written(points) + note, Truncated: true})
}

func (s *summarizer) report(texts []string) (result abi.Result, err error) {
	dropped := lacking(s.facts, texts)
	out := output{Points: s.attributed(texts), Facts: len(s.facts), Unread: first(s.unread, maxNamed)}
	out.Sentences, out.PassedOver = s.coverage.sentences, s.coverage.passedOver
	out.Dropped.Facts, out.Dropped.Topics = len(dropped), topicsOf(dropped, texts)
	if len(dropped)+len(s.unsupported) > 0 {
		out.Dropped.Artifact = droppedArtifact
		if err := s.run.Save(droppedArtifact, s.inFull(dropped)); err != nil {
			return result, err
		}
	}
	result = abi.Result{Conclusion: out.conclusion(), Uncertainties: s.uncertainties(texts), Truncated: len(s.unread)+s.spoiled > 0}
	switch {
	case len(texts) > 0:
	case len(s.unread) > 0:
		result.Failure = abi.Failf(abi.AgentFailed, "no fact was found, and %s could not be read: %s", s.unread[0].Source, s.unread[0].Reason)
	case s.spoiled > 0:
		result.Failure = abi.Failf(abi.AgentFailed, "the model gave no fact that the text supports")
	default:
		result.Status = abi.Empty
	}
	result.Output, err = abi.Encode(out)
	return result, err
}

// attributed gives each point the source of the fact that is closest to it.
func (s *summarizer) attributed(texts []string) []point {
	points, said, best := make([]point, len(texts)), make([]terms, len(texts)), make([]int, len(texts))
	for i, t := range texts {
		points[i].Text, said[i], best[i] = t, termsOf(t), -1
	}
	for _, f := range s.facts {
		own := termsOf(f.text)
		for i := range points {
			shared := own.sharedWith(said[i])
			if f.text == texts[i] {
				shared++
			}
			if shared > best[i] {
				points[i].Source, best[i] = f.source, shared
			}
		}
	}
	return points
}

// written names the sources only if the points have several.
func written(points []point) string {
	several := slices.ContainsFunc(points, func(p point) bool { return p.Source != points[0].Source })
	var list strings.Builder
	for _, p := range points {
		list.WriteString("- " + p.Text)
		if several {
			list.WriteString(" (" + text.OneLine(p.Source) + ")")
		}
		list.WriteString("\n")
	}
	if len(points) > 0 {
		list.WriteString("\n")
	}
	return list.String()
}

func (o output) conclusion() string {
	note := fmt.Sprintf("Dropped, in whole or in part: %d of the %d facts extracted.", o.Dropped.Facts, o.Facts)
	switch {
	case o.Facts == 0:
		note = "No fact was found."
	case o.Dropped.Facts == 0:
		note = "No extracted fact was dropped."
	case len(o.Dropped.Topics) > 0:
		note += " Their topics: " + strings.Join(o.Dropped.Topics, ", ") + "."
	}
	if o.Facts > 0 && o.PassedOver > 0 {
		note += fmt.Sprintf(" No fact was drawn from %d of the text's %d sentences.", o.PassedOver, o.Sentences)
	}
	for _, u := range o.Unread {
		note += "\nNot read to its end: " + text.OneLine(u.Source+" ("+u.Reason+")")
	}
	return written(o.Points) + note
}

func (s *summarizer) uncertainties(points []string) (notes []string) {
	doubt := func(what string, count int) {
		if count > 0 {
			notes = append(notes, fmt.Sprintf("%s: %d.", what, count))
		}
	}
	doubt("Sources that were not read to their end", len(s.unread))
	doubt("Parts for which the model's reply was cut, or held nothing usable", s.spoiled)
	doubt("Lines of the model's replies that the text does not support, and that were left out", len(s.unsupported))
	if numbers := s.coverage.unfounded(points); len(numbers) > 0 {
		notes = append(notes, "Numbers that are in the points and not in the text: "+strings.Join(numbers, ", ")+".")
	}
	if s.uncondensed {
		notes = append(notes, "The model could not condense some facts, so the first of them stand for the rest.")
	}
	return notes
}

func (s *summarizer) inFull(dropped []fact) string {
	var all strings.Builder
	for i, f := range dropped {
		if i == 0 || f.source != dropped[i-1].source {
			all.WriteString("\n## Dropped from " + text.OneLine(f.source) + "\n\n")
		}
		all.WriteString("- " + f.text + "\n")
	}
	if len(s.unsupported) > 0 {
		all.WriteString("\n## Written by the model, and not supported by the text\n\n- " + strings.Join(s.unsupported, "\n- ") + "\n")
	}
	return strings.TrimPrefix(all.String(), "\n")
}
