package view

import (
	"cmp"
	"context"
	"encoding/json"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/internal/lineage"
	"github.com/airlock/airlock/runtime/internal/evidence"
)

// A Citation is a piece of evidence beside its source.
type Citation struct {
	abi.Evidence
	// Passage is nil if nobody read the quote in that source, nor the line that it names.
	Passage *Passage `json:"passage,omitempty"`

	fit int
}

// Evidence returns the evidence of the record's result, each piece with its source
// as the agent or a descendant read it. That comes from the journal alone.
func (r *Record) Evidence(ctx context.Context) ([]Citation, error) {
	result, err := r.Result(ctx)
	if err != nil {
		return nil, err
	}
	citations := make([]Citation, len(result.Evidence))
	open, texts := map[string][]*Citation{}, make([]string, len(citations))
	for i, item := range result.Evidence {
		citations[i].Evidence = item
		name := path.Clean(item.Source)
		open[name], texts[i] = append(open[name], &citations[i]), item.Quote
	}
	quotes := evidence.NewQuotes(texts)
	for _, reader := range r.readers(open) {
		if len(open) == 0 {
			break
		}
		seen := map[string]bool{}
		for read, err := range reader.readings(ctx) {
			if err != nil {
				return nil, err
			}
			if name := path.Clean(read.Name); open[name] != nil {
				seen[name] = true
				locator := quotes.In(read.Source)
				for _, citation := range open[name] {
					citation.consider(read, locator)
				}
			}
		}
		for name := range seen {
			if open[name] = slices.DeleteFunc(open[name], func(c *Citation) bool { return c.fit >= onItsLine }); len(open[name]) == 0 {
				delete(open, name)
			}
		}
	}
	return citations, nil
}

// How well a passage fits a citation, from worst to best.
const (
	namedLine = iota + 1
	elsewhere
	onItsLine
	// A search shows one line, and a reading of the file those around it too.
	amongLines
)

// consider keeps the first of the passages that fit best.
func (c *Citation) consider(read reading, locator *evidence.Locator) {
	if c.fit == amongLines || c.Verified && c.Source != read.Name {
		return
	}
	place, found := locator.Find(c.Quote, c.Line)
	fit := onItsLine
	switch {
	case !found:
		place.Start, found = locator.StartOfLine(c.Line)
		fit, place.End = namedLine, place.Start
	case c.Line != 0 && c.Line != place.Line:
		fit = elsewhere
	case strings.Contains(strings.TrimSpace(read.Text), "\n"):
		fit = amongLines
	}
	if found && fit > c.fit {
		c.Passage, c.fit = read.around(place.Start, place.End), fit
	}
}

// readers lists the record and what its descendants had by its attempt. Those that
// cite the same sources come first, which mostly spares the frames of all the others.
func (r *Record) readers(cited map[string][]*Citation) []*Record {
	var likely, others []*Record
	for _, agent := range r.run.Agents {
		if !strings.HasPrefix(agent.Path, r.stored.Start.Path+".") {
			continue
		}
		for _, record := range slices.Backward(agent.Records) {
			switch ending := record.stored.Ending; {
			case record.Attempt > r.Attempt:
			case ending != nil && slices.ContainsFunc(ending.Result.Evidence, func(e abi.Evidence) bool { return cited[path.Clean(e.Source)] != nil }):
				likely = append(likely, record)
			default:
				others = append(others, record)
			}
		}
	}
	return slices.Concat(likely, []*Record{r}, others)
}

// A reading is a passage, and the frame that brought it.
type reading struct {
	host.Source
	agent  string
	record int
	frame  *int
}

func (r *Record) readings(ctx context.Context) iter.Seq2[reading, error] {
	return func(yield func(reading, error) bool) {
		own := r.stored.Start.Path
		read := reading{agent: own, record: slices.Index(r.run.Agent(own).Records, r)}
		for _, read.Source = range r.attachments() {
			if !yield(read, nil) {
				return
			}
		}
		seq := 0
		for frame, err := range r.run.from.Frames(ctx, r.stored.Writer) {
			if err = cmp.Or(err, context.Cause(ctx)); err != nil {
				yield(reading{}, err)
				return
			}
			if read.frame = new(seq); frame.Outcome != nil {
				for _, read.Source = range frame.Outcome.Sources {
					if !yield(read, nil) {
						return
					}
				}
			}
			seq++
		}
	}
}

// attachments can be quoted only at the root, since an agent wrote those of any other brief.
func (r *Record) attachments() (sources []host.Source) {
	var spec struct {
		Brief struct{ Resources []abi.Resource }
	}
	if r.stored.Start.Path == lineage.Root && json.Unmarshal(r.stored.Start.Spec, &spec) == nil {
		for _, resource := range spec.Brief.Resources {
			sources = append(sources, host.Source{Name: resource.Name, Line: 1, Text: resource.Content})
		}
	}
	return sources
}
