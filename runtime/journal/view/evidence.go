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
	"github.com/airlock/airlock/runtime/internal/evidence"
)

// A Citation is a piece of evidence beside its source.
type Citation struct {
	abi.Evidence
	// Passage is nil if nobody read the quote in that source, nor the line that it names.
	Passage *Passage `json:"passage,omitempty"`
}

// Evidence returns the evidence of the record's result, each piece with its source
// as the agent or a descendant read it. That comes from the journal alone.
func (r *Record) Evidence(ctx context.Context) ([]Citation, error) {
	result, err := r.Result(ctx)
	if err != nil {
		return nil, err
	}
	citations := make([]Citation, len(result.Evidence))
	open := map[string][]*Citation{}
	for i, item := range result.Evidence {
		citations[i].Evidence = item
		name := path.Clean(item.Source)
		open[name] = append(open[name], &citations[i])
	}
	if len(open) == 0 {
		return citations, nil
	}
	for read, err := range r.readings(ctx) {
		if err != nil {
			return nil, err
		}
		name := path.Clean(read.Name)
		if open[name] == nil {
			continue
		}
		locator := evidence.NewLocator(read.Source)
		open[name] = slices.DeleteFunc(open[name], func(c *Citation) bool { return c.consider(read, locator) })
		if len(open[name]) == 0 {
			if delete(open, name); len(open) == 0 {
				break
			}
		}
	}
	return citations, nil
}

// consider keeps the best passage so far, and reports whether none can be better.
func (c *Citation) consider(read reading, locator evidence.Locator) (settled bool) {
	if c.Verified && c.Source != read.Name {
		return false
	}
	place, found := locator.Find(c.Quote, c.Line)
	if !found {
		if at, has := startOfLine(read.Source, c.Line); has && c.Passage == nil {
			c.Passage = read.around(at, at)
		}
		return false
	}
	passage, onItsLine := read.around(place.Start, place.End), c.Line == 0 || c.Line == place.Line
	if onItsLine || c.Passage == nil || c.Passage.Match == "" {
		c.Passage = passage
	}
	// A search shows one line. A later reading of the file may show those around it.
	return onItsLine && strings.Contains(strings.TrimSpace(read.Text), "\n")
}

// A reading is a passage, and the frame that brought it.
type reading struct {
	host.Source
	agent  string
	record int
	frame  *int
}

// readings yields what the record read, and then what its descendants had by its attempt.
func (r *Record) readings(ctx context.Context) iter.Seq2[reading, error] {
	return func(yield func(reading, error) bool) {
		own := r.stored.Start.Path
		for _, agent := range r.run.Agents {
			for index, record := range slices.Backward(agent.Records) {
				below := strings.HasPrefix(agent.Path, own+".") && record.Attempt <= r.Attempt
				if (record == r || below) && !record.read(ctx, reading{agent: agent.Path, record: index}, yield) {
					return
				}
			}
		}
	}
}

func (r *Record) read(ctx context.Context, read reading, yield func(reading, error) bool) (more bool) {
	for _, read.Source = range r.attachments() {
		if !yield(read, nil) {
			return false
		}
	}
	seq := 0
	for frame, err := range r.run.from.Frames(ctx, r.stored.Writer) {
		if err = cmp.Or(err, context.Cause(ctx)); err != nil {
			yield(reading{}, err)
			return false
		}
		if read.frame = new(seq); frame.Outcome != nil {
			for _, read.Source = range frame.Outcome.Sources {
				if !yield(read, nil) {
					return false
				}
			}
		}
		seq++
	}
	return true
}

// attachments can be quoted only at the root, since an agent wrote those of any other brief.
func (r *Record) attachments() (sources []host.Source) {
	var spec struct {
		Brief struct{ Resources []abi.Resource }
	}
	if r.stored.Start.Path == "0" && json.Unmarshal(r.stored.Start.Spec, &spec) == nil {
		for _, resource := range spec.Brief.Resources {
			sources = append(sources, host.Source{Name: resource.Name, Line: 1, Text: resource.Content})
		}
	}
	return sources
}
