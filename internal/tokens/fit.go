package tokens

import (
	"math"
	"sync"
)

// A term is one factor in the model of a server's count:
//
//	reported ≈ template + Σ ratio[kind] × our tokens of that kind
type term struct {
	value, low, high float64
	// doubt is how far servers differ on this term, relative to its value. It
	// decides which terms are blamed for a wrong prediction.
	doubt float64
	// margin covers how far one text strays from the value learned on others.
	margin float64
}

func (t term) ceiling(amount int64) int64 {
	return int64(math.Ceil(float64(amount) * t.value * t.margin))
}

// templateTerm is the index of the fixed cost, after the ratio of each kind.
const templateTerm = kinds

// The first values suit a small English vocabulary, which is the costly case:
// many calls can be under way before the first one reports.
var firstTerms = [kinds + 1]term{
	kindASCII:    {value: 1.1, low: 1, high: 4, doubt: 0.1, margin: 1.1},
	kindDigits:   {value: 2.5, low: 1, high: 3, doubt: 0.3, margin: 1.1},
	kindOther:    {value: 1.6, low: 1, high: 4, doubt: 0.3, margin: 1.2},
	kindCluster:  {value: 2, low: 1, high: 4, doubt: 0.2, margin: 1.1},
	templateTerm: {value: 24, low: 8, high: 4096, doubt: 1, margin: 1.1},
}

const (
	// Too low a prediction overspends, and too high a one only waits, so the
	// fit rises faster than it falls.
	gainUp   = 0.5
	gainDown = 0.25
	// maxStep is the share by which one report, however absurd, can move a term.
	maxStep = 0.2
	// mixDecay is the weight that earlier prompts keep at each report.
	mixDecay = 0.9
)

// A fit learns a server's counts from ours, by normalised least mean squares.
type fit struct {
	mu    sync.Mutex
	terms [kinds + 1]term
	// mix holds the tokens of each kind in recent prompts.
	mix [kinds]float64
}

func newFit() *fit { return &fit{terms: firstTerms} }

// ceiling returns the most that the server should count for the text and for
// its template.
func (f *fit) ceiling(size tally) (text, template int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for k, n := range size.byKind {
		text += f.terms[k].ceiling(n)
	}
	return text, f.terms[templateTerm].ceiling(1)
}

// learn shares the error of the prediction among the terms, by how much of it
// each could explain. So a tiny prompt teaches the template's cost, and a
// Chinese one says little about English.
func (f *fit) learn(size tally, reported int64) {
	f.mu.Lock()
	defer f.mu.Unlock()
	amounts := [kinds + 1]float64{templateTerm: 1}
	for k, n := range size.byKind {
		amounts[k] = float64(n)
		f.mix[k] = f.mix[k]*mixDecay + float64(n)
	}
	var predicted, variance float64
	for i, t := range f.terms {
		share := t.value * amounts[i]
		predicted += share
		variance += share * share * t.doubt * t.doubt
	}
	miss, gain := float64(reported)-predicted, gainUp
	if miss < 0 {
		gain = gainDown
	}
	correction := clamp(gain*miss, -maxStep*predicted, maxStep*predicted)
	for i := range f.terms {
		t := &f.terms[i]
		step := correction * t.value * amounts[i] * t.doubt * t.doubt / variance
		t.value = clamp(t.value*(1+clamp(step, -maxStep, maxStep)), t.low, t.high)
	}
}

// recentRatio returns the ratio for text like that of recent prompts.
func (f *fit) recentRatio() float64 {
	f.mu.Lock()
	defer f.mu.Unlock()
	var ours, theirs float64
	for k, n := range f.mix {
		ours += n
		theirs += n * f.terms[k].value
	}
	if ours == 0 {
		return 1
	}
	return theirs / ours
}

func clamp(x, low, high float64) float64 { return min(max(x, low), high) }
