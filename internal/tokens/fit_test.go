package tokens

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"
)

// A server stands for another vendor's tokenizer and chat template.
type server struct {
	ratios   [kinds]float64
	template float64
}

func (s server) report(count Count) int64 {
	total := s.template
	for k, n := range count.tally.byKind {
		total += s.ratios[k] * float64(n)
	}
	return int64(total)
}

func countOf(t *testing.T, counter *Counter, text string) Count {
	t.Helper()
	count, _ := measure(t, counter.Conversation(), userChat(text))
	return count
}

var longEnglish, longChinese = strings.Repeat(english, 30), strings.Repeat(chinese, 15)

func TestKindsOfTextAreLearnedApart(t *testing.T) {
	texts := []string{longEnglish, longChinese, strings.Repeat("31415926,", 200), strings.Repeat(code, 20), longEnglish + longChinese, "Hi"}
	for _, s := range []server{
		{[kinds]float64{1.05, 2.7, 1.5, 2.2}, 25},
		{[kinds]float64{1.4, 2.7, 3, 3}, 10},
		{[kinds]float64{1, 1, 1, 1}, 300},
	} {
		counter := NewCounter("local", false)
		for range 25 {
			for _, text := range texts {
				count := countOf(t, counter, text)
				counter.Learn(count, s.report(count))
			}
		}
		for _, text := range texts {
			count := countOf(t, counter, text)
			if want := s.report(count); count.Reserve < want || count.Reserve > want*5/4+64 {
				t.Errorf("%v: reserved %d for %.12q, which costs %d", s, count.Reserve, text, want)
			}
		}
	}
}

func TestTinyPromptsTeachTheTemplateNotTheRatio(t *testing.T) {
	counter := NewCounter("local", false)
	before := counter.fit.terms[kindASCII].value
	tiny := countOf(t, counter, "Hello there")
	for range 100 {
		counter.Learn(tiny, tiny.Plain+500)
	}
	if after := counter.fit.terms[kindASCII].value; after > before*1.02 {
		t.Errorf("the ratio went from %.2f to %.2f", before, after)
	}
	if got := countOf(t, counter, "Hello there").Reserve; got < tiny.Plain+500 {
		t.Errorf("reserved %d, which leaves out the template", got)
	}
}

func TestOneAbsurdReportIsSoonForgotten(t *testing.T) {
	s := server{[kinds]float64{1.3, 1, 1, 2}, 24}
	for _, absurd := range []int64{math.MinInt64, 0, 1, 1e6, math.MaxInt64} {
		counter := NewCounter("local", false)
		count := countOf(t, counter, longEnglish)
		settle := func() int64 {
			for range 15 {
				counter.Learn(count, s.report(count))
			}
			return countOf(t, counter, longEnglish).Reserve
		}
		near := func(got, want int64, share float64) bool { return math.Abs(float64(got-want)) <= share*float64(want) }
		want := settle()
		counter.Learn(count, absurd)
		if got := countOf(t, counter, longEnglish).Reserve; !near(got, want, maxStep) {
			t.Errorf("a report of %d moved Reserve from %d to %d", absurd, want, got)
		}
		if got := settle(); !near(got, want, 0.01) {
			t.Errorf("long after a report of %d, Reserve is %d, want %d", absurd, got, want)
		}
	}
}

func TestEstimateFollowsTheServer(t *testing.T) {
	counter := NewCounter("local", false)
	if got := counter.Estimate(1000); got != 1000 {
		t.Errorf("before any report, Estimate(1000) = %d", got)
	}
	count := countOf(t, counter, longEnglish)
	for range 20 {
		counter.Learn(count, server{[kinds]float64{1.5, 1.5, 1.5, 1.5}, 24}.report(count))
	}
	if got := counter.Estimate(1000); got < 1470 || got > 1530 {
		t.Errorf("Estimate(1000) = %d, want about 1500", got)
	}
	if got := counter.Estimate(math.MaxInt64); got != math.MaxInt64 {
		t.Errorf("the largest count overflowed to %d", got)
	}
}

func TestNoReportsLeadOutOfBounds(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	texts := []string{"", "7", english, longEnglish, longChinese, code}
	for _, scale := range []int64{3, 3000, math.MaxInt64} {
		counter := NewCounter("local", false)
		conversation := counter.Conversation()
		for range 500 {
			count, _ := measure(t, conversation, userChat(texts[random.IntN(len(texts))]))
			estimate := counter.Estimate(count.Plain)
			if count.Reserve < count.Plain || count.Reserve > 5*count.Plain+5000 || estimate < count.Plain || estimate > 4*count.Plain {
				t.Fatalf("with reports up to %d: %+v, estimated at %d", scale, count, estimate)
			}
			counter.Learn(count, random.Int64N(scale))
		}
	}
}
