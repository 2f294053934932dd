package builtin_test

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host/openai/openaitest"
	"github.com/airlock/airlock/runtime"
)

const (
	lengthFact  = "It is 410 metres long."
	tableRow    = `| Toll | "two crowns" for each axle of a lorry |`
	bridgeNotes = "No dogs are allowed in the text of this sentence. The mill dates from 1931.\n(So they say.)\n" + bridgeFact + "\n" + lengthFact + "\n\n" + tableRow + "\n"
)

// parrot returns a lab over bridgeNotes, and a way to set what its server always says.
func parrot(t *testing.T) (*lab, func(openaitest.Response)) {
	var next atomic.Pointer[openaitest.Response]
	model := served(t, func(openaitest.Request) openaitest.Response { return *next.Load() })
	l := newLab(t, folder(t, map[string]string{"a.md": bridgeNotes}), runtime.Options{Model: model})
	return l, func(response openaitest.Response) { next.Store(&response) }
}

func TestRepliesInAnyFormat(t *testing.T) {
	l, say := parrot(t)
	for _, c := range []struct{ reply, answer string }{
		{`1. Ingrid Maurer | "` + bridgeFact + `"`, "Ingrid Maurer"},
		{"**1.** **Ingrid Maurer** | “" + bridgeFact + "”", "Ingrid Maurer"},
		{"1) Answer: Ingrid Maurer | " + bridgeFact, "Ingrid Maurer"},
		{"<think>Was it the mill?</think>\n```\nQ1: Ingrid Maurer｜「Ingrid Maurer」\n```", "Ingrid Maurer"},
		{"Ingrid Maurer", "Ingrid Maurer"},
		{"1. 1931", "1931"},
		{`1. Ingrid Maurer | "sentence from the text"`, "Ingrid Maurer"},
		{`1. short answer | "` + bridgeFact + `"`, bridgeFact},
		{`1. Ingrid Maurer | "Ingrid Maurer put up the bridge in 1931"`, "Ingrid Maurer"},
		{`1. Tom Hale | "The Holm bridge was built by Tom Hale in 1931."`, bridgeFact},
		{"1. " + bridgeQuestion + "\n\nThe text mentions that the Holm bridge was built by Ingrid Maurer in 1931.", bridgeFact},
		{strings.Repeat(bridgeFact+"\n", 5), bridgeFact},
	} {
		say(openaitest.Response{Content: c.reply})
		got := l.ask(bridgeQuestion)
		if answer := got.wantQuote(0, "a.md", 3, bridgeFact); answer != c.answer || len(got.Answers) != 1 {
			t.Errorf("the reply %q gave %v, want the one answer %q", c.reply, got, c.answer)
		}
	}
	say(openaitest.Response{Content: "1. " + tableRow})
	if answer := l.ask("What is the toll?").wantQuote(0, "a.md", 6, tableRow); answer != tableRow {
		t.Errorf("a row of a table gave the answer %q", answer)
	}
}

func TestRepliesThatTheFileDoesNotSupport(t *testing.T) {
	l, say := parrot(t)
	for reply, noted := range map[string]bool{
		"NONE": false, "1. None.": false, "": false, `1. short answer | "sentence from the text"`: false,
		`1. Tom Hale | "A mason called Tom Hale raised it over seven summers."`: true,
		"1. The Holm Bridge was built by the Norwegian company, Holm, in 1955.": true,
		"1. The Holm bridge was built by the Mill family.":                      true,
		"The passage does not say who built the Holm bridge.":                   true,
		"1. " + bridgeQuestion: true,
		"No":                   true,
		`{"result": [null]}`:   true,
	} {
		say(openaitest.Response{Content: reply})
		if got := l.ask(bridgeQuestion); got.Status != abi.Empty || len(got.Evidence) > 0 || (len(got.Uncertainties) > 0) != noted {
			t.Errorf("the reply %q gave %v", reply, got)
		}
	}
}

func TestLinesFindTheirQuestions(t *testing.T) {
	l, say := parrot(t)
	l.research, _ = l.research.Sibling("reader")
	say(openaitest.Response{Content: "The mill dates from 1931.\n2.\n" + lengthFact + "\n7. No dogs are allowed\n1、" + bridgeFact})
	brief := abi.Brief{Goal: bridgeQuestion + "\nHow long is it?", Input: []byte(`{"path":"a.md"}`)}
	got := l.run(brief, runtime.RunOptions{Allow: []string{"Read"}})
	got.wantQuote(0, "a.md", 3, bridgeFact)
	got.wantQuote(1, "a.md", 4, lengthFact)
	if len(got.Answers) != 2 || len(got.Uncertainties) != 1 || !strings.HasSuffix(got.Uncertainties[0], ": 2.") {
		t.Errorf("want two answers and two lines left out, got %v", got)
	}
}

func TestACutReplyIsNeverEmpty(t *testing.T) {
	l, say := parrot(t)
	for _, response := range []openaitest.Response{
		{Content: "Let me look at", FinishReason: abi.FinishLength},
		{Content: "<think>" + bridgeFact, FinishReason: abi.FinishLength},
		{Reasoning: "Hmm.", FinishReason: abi.FinishLength},
		{FinishReason: abi.FinishFiltered},
	} {
		say(response)
		got := l.ask(bridgeQuestion)
		got.want(abi.Failed, 0, 1, 0)
		got.wantNamed(got.Files.FailedFiles, "a.md", "reply was cut")
	}
}

func TestAModelThatThinksFirstGetsRoom(t *testing.T) {
	model := served(t, func(request openaitest.Request) openaitest.Response {
		switch {
		case request.MaxTokens < 1500:
			return openaitest.Response{Reasoning: "Hmm.", FinishReason: abi.FinishLength}
		case strings.Contains(request.Messages[1].Content, bridgeFact):
			return openaitest.Response{Reasoning: "Aha.", Content: `1. Maurer | "` + bridgeFact + `"`}
		}
		return openaitest.Response{Content: "NONE"}
	})
	l := newLab(t, folder(t, map[string]string{"a.md": filler(100, "\n") + bridgeFact + "\n" + filler(300, "\n")}), runtime.Options{Model: model})
	got := l.ask(bridgeQuestion)
	if got.wantQuote(0, "a.md", 101, bridgeFact); got.Truncated || len(got.Uncertainties) > 0 {
		t.Errorf("got %v", got)
	}
	l.wantSmallRequests()
}

func TestFindingsSurviveAParentThatCannotCompare(t *testing.T) {
	model := served(t, func(request openaitest.Request) openaitest.Response {
		if strings.Contains(request.Messages[1].Content, "\nQuestions:") {
			return openaitest.Response{Content: `1. Maurer | "` + bridgeFact + `"`}
		}
		return openaitest.Response{Content: "Tom Hale, surely."}
	})
	got := newLab(t, folder(t, town()), runtime.Options{Model: model}).ask(bridgeQuestion)
	if answer := got.wantQuote(0, "bridge.md", 3, bridgeFact); answer != "Maurer" || !strings.Contains(strings.Join(got.Uncertainties, " "), "could not be compared") {
		t.Errorf("got %v", got)
	}
}
