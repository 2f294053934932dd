package runtime

import (
	"context"
	"encoding/json"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime/internal/evidence"
)

// A child is what a parent's host knows of one. Its family's lock guards it.
type child struct {
	handle int
	spec   Spec
	// held is what the parent holds for the spec.
	held int64

	// cancel and wake are nil until it has started.
	cancel context.CancelCauseFunc
	wake   chan struct{}

	hasPlace, parked, ended bool
	// due says that wait is to return its next result, and news is that result.
	due  bool
	news *news
	// question is the one that the parent saw last.
	question question

	// papers belong to the parent's goroutine, and are nil before the first result.
	papers *papers
}

// news is a child's result or question, until its parent takes it.
type news struct {
	report Report
	papers *papers
	// resultBytes is what the parent holds for the result, and noRoom why it could not.
	resultBytes int64
	noRoom      error
}

func (n *news) lost() bool { return n.noRoom != nil }

func (n *news) held() int64 {
	return n.resultBytes + evidence.Size(n.report.Sources...) + n.papers.held
}

// papers are what a parent can read of a child on demand.
type papers struct {
	artifacts []abi.Artifact
	log       abi.LogPage
	held      int64
	// missing says why there are none.
	missing string
}

// receive holds a child's report for the parent. It runs on the child's goroutine.
func (g *gate) receive(handle int, report Report) *news {
	n := &news{papers: &papers{artifacts: report.Result.Artifacts, log: report.Log}}
	report.Result.Handle, report.Result.Artifacts, report.Log = handle, withoutContent(report.Result.Artifacts), abi.LogPage{}
	encoded, _ := json.Marshal(report.Result)
	// A child that read more than its parent can hold must not bring the parent
	// down. Its checked quotations then stand in for its sources.
	needed := int64(len(encoded))
	spare := evidence.Size(report.Sources...)
	if !g.holdSpare(spare) {
		report.Sources, spare = verifiedQuotes(report.Result), 0
		needed += evidence.Size(report.Sources...)
	}
	if err := g.hold(needed); err != nil {
		g.unhold(spare)
		return &news{papers: &papers{}, noRoom: err}
	}
	n.report, n.resultBytes = report, int64(len(encoded))
	if size := artifactsSize(n.papers.artifacts) + logSize(n.papers.log.Entries...); g.holdSpare(size) {
		n.papers.held = size
	} else {
		n.papers = &papers{missing: "the host had no room to keep them for this agent (setting: memory)"}
	}
	return n
}

// holdSpare keeps half of the allowance free of what the agent can do without.
func (g *gate) holdSpare(bytes int64) bool {
	return bytes == 0 || g.held.Load()+bytes <= g.limits.Memory/2 && g.hold(bytes) == nil
}

// collect hands news to the parent, whose evidence may now rest on what the child read.
func (g *gate) collect(c *child, n *news) (abi.Result, error) {
	g.unhold(n.resultBytes + g.shelf.Add(n.report.Sources...))
	if c.papers != nil {
		g.unhold(c.papers.held)
	}
	c.papers = n.papers
	if n.report.Result.ProcessLeaked {
		return n.report.Result, g.watchFor(contentTexts(n.report.Result)...)
	}
	return n.report.Result, n.noRoom
}

// verifiedQuotes have no lines, since the child chose where its quotes break.
func verifiedQuotes(result abi.Result) (sources []host.Source) {
	for _, item := range result.Evidence {
		if item.Verified {
			sources = append(sources, host.Source{Name: item.Source, Text: item.Quote})
		}
	}
	return sources
}

func failedToStart(spec Spec, cause error) Report {
	report := Report{Result: labelled(abi.Result{}, spec, "")}
	fail(&report.Result, cause)
	return report
}

func (g *gate) child(handle int) (*child, error) {
	if handle < 1 || handle > len(g.family.children) {
		return nil, abi.Errorf(abi.NotFound, "this agent has no child with the handle %d", handle)
	}
	return g.family.children[handle-1], nil
}

func (g *gate) papersOf(handle int) (*papers, error) {
	switch c, err := g.child(handle); {
	case err != nil:
		return nil, err
	case c.papers == nil:
		return nil, abi.Errorf(abi.NotFound, "the child %d has given no result yet", handle)
	case c.papers.missing != "":
		return nil, abi.Errorf(abi.TooLarge, "the artifacts and log of the child %d are not at hand: %s", handle, c.papers.missing)
	default:
		return c.papers, nil
	}
}
