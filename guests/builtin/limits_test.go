package builtin_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host/offline"
	"github.com/airlock/airlock/host/openai"
	"github.com/airlock/airlock/host/openai/openaitest"
	"github.com/airlock/airlock/internal/limittest"
	"github.com/airlock/airlock/ledger"
	"github.com/airlock/airlock/runtime"
)

// archive has its one answer in its first file.
func archive(t *testing.T, count int) string {
	files := map[string]string{"00.md": bridgeFact}
	for i := 1; i < count; i++ {
		files[fmt.Sprintf("%02d.md", i)] = filler(20, " ")
	}
	return folder(t, files)
}

func TestABudgetThatRunsOutStillGivesAReport(t *testing.T) {
	l := newLab(t, archive(t, 12), runtime.Options{Prices: ledger.Prices{offline.Name: {Input: 1, Output: 1}}})
	for setting, limits := range map[string]abi.Limits{
		"children": {Children: 3}, "tokens": {Tokens: 2000}, "cost": {Cost: 0.002}, "model-calls": {ModelCalls: 4}, "tool-calls": {ToolCalls: 4},
	} {
		t.Run(setting, func(t *testing.T) {
			limits.Parallel = 1
			found := reportOf(t, l.askWithin(limits, bridgeQuestion).Result)
			found.wantQuote(0, "00.md", 1, bridgeFact)
			notFound := reportOf(t, l.askWithin(limits, ferryQuestion).Result)
			if found.Status != abi.Done || notFound.Status != abi.Failed || !strings.Contains(notFound.Failure.Message, setting) {
				t.Errorf("got %v\nand %v", found, notFound)
			}
			for _, got := range []report{found, notFound} {
				got.wantNamed(got.Files.FailedFiles, "11.md", "setting: "+setting)
				if !got.Truncated || got.Files.Failed != len(got.Files.FailedFiles) || got.Files.Total != 12 {
					t.Errorf("got %v", got)
				}
			}
		})
	}
}

func TestNoBudgetIsNeverEmpty(t *testing.T) {
	l := newLab(t, archive(t, 3), runtime.Options{Prices: ledger.Prices{offline.Name: {Input: 1, Output: 1}}})
	for setting, limits := range map[string]abi.Limits{
		"children": {Children: abi.None}, "tokens": {Tokens: abi.None}, "cost": {Cost: abi.None},
		"model-calls": {ModelCalls: abi.None}, "depth": {Depth: abi.None}, "window": {Window: 100},
	} {
		got := l.askWithin(limits, bridgeQuestion)
		if got.Status != abi.Failed || !strings.Contains(got.Failure.Error(), "setting: "+setting) {
			t.Errorf("without %s, got %v", setting, got)
		}
		got.wantNamed(append(got.Files.FailedFiles, got.Files.PendingFiles...), "02.md", "")
	}
}

func TestAReaderThatRunsOutKeepsWhatItFound(t *testing.T) {
	got := offlineLab(t, map[string]string{"big.txt": bridgeFact + "\n\n" + filler(2000, "\n")}).askWithin(abi.Limits{Tokens: 10_000}, bridgeQuestion)
	got.want(abi.Done, 0, 1, 0)
	got.wantQuote(0, "big.txt", 1, bridgeFact)
	got.wantNamed(got.Files.FailedFiles, "big.txt", "tokens_exceeded")
}

func TestMoreUnreadFilesThanAResultCanName(t *testing.T) {
	files := map[string]string{}
	for i := range 2100 {
		files[fmt.Sprintf("%04d-%s.md", i, strings.Repeat("x", 60))] = ""
	}
	got := offlineLab(t, files).askWithin(abi.Limits{Children: 2}, bridgeQuestion)
	got.want(abi.Failed, 2, 2098, 0)
	if want := fmt.Sprintf("the artifact files.jsonl names: %d.", 2098-len(got.Files.FailedFiles)); !strings.Contains(strings.Join(got.Uncertainties, " "), want) {
		t.Fatalf("want %q in %v", want, got)
	}
	if list := got.Artifacts[0].Content; strings.Count(list, "\n") != 2098 || !strings.Contains(list, `{"state":"failed","path":"2099-x`) {
		t.Errorf("the artifact holds %.300s", list)
	}
}

func TestADeadServerEndsTheRun(t *testing.T) {
	server := openaitest.NewServer(t, nil)
	server.Close()
	model := must(openai.New(openai.Options{Model: "scripted", BaseURL: server.URL}))
	got := newLab(t, archive(t, 40), runtime.Options{Model: model}).askWithin(abi.Limits{Parallel: 2}, bridgeQuestion)
	if got.Failure == nil || got.Failure.Reason != abi.ModelError || got.Failure.Setting != "base-url" || got.Usage.Children > 4 {
		t.Errorf("after %d children, got %v", got.Usage.Children, got)
	}
	got.wantNamed(got.Files.PendingFiles, "39.md", "")
}

func TestAServerThatRefusesOneFile(t *testing.T) {
	model := served(t, func(request openaitest.Request) openaitest.Response {
		if strings.Contains(request.Messages[1].Content, "Snow") {
			return openaitest.Response{Status: http.StatusBadRequest, Content: "too cold"}
		}
		return openaitest.Response{Content: bridgeFact}
	})
	got := newLab(t, folder(t, town()), runtime.Options{Model: model}).ask(bridgeQuestion)
	got.want(abi.Done, 2, 1, 0)
	got.wantNamed(got.Files.FailedFiles, "weather.md", "too cold")
}

func TestACancelledRunNamesWhatIsUnread(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	model := served(t, func(openaitest.Request) openaitest.Response {
		cancel()
		return openaitest.Response{Hang: true}
	})
	l := newLab(t, folder(t, town()), runtime.Options{Model: model})
	got := reportOf(t, must(l.Run(ctx, l.research, abi.Brief{Goal: bridgeQuestion}, runtime.RunOptions{Allow: researchGrants})))
	if got.Failure == nil || got.Failure.Reason != abi.Cancelled || got.Files.Pending != 3 {
		t.Errorf("got %v", got)
	}
	got.wantNamed(got.Files.PendingFiles, "weather.md", "")
}

// pageOf asks for a page of exactly so many bytes. Its number stands in it twice.
func pageOf(bytes int) response {
	for number := 1; ; number *= 10 {
		if rest := bytes - len(fmt.Sprintf("Page %d begins. Page %[1]d ends.", number)); rest%len("filler ") == 0 {
			return readPage(number, rest/len("filler "))
		}
	}
}

func TestLimitsOfTheLoop(t *testing.T) {
	s := newStage(t)
	// run returns the failure, or else what the model was last told.
	run := func(frontMatter string, limits abi.Limits, responses ...response) any {
		if result := s.run(t, frontMatter, readTheBook, limits, inOrder(append(responses, reportDone)...)); result.Failure != nil {
			return result.Failure
		}
		return s.requests[len(s.requests)-1].Messages
	}
	limittest.Edge(t, "loop.stumbles", func(n int) any { return run("", abi.Limits{}, make([]response, n-1)...) }, "agent_failed", "no result in 3 tries")
	if got := s.requests[0].MaxTokens; got != int64(limittest.Figure(t, "loop.reply")) {
		t.Errorf("a reply may have %d tokens", got)
	}
	if result := s.run(t, "maxTurns: 3", readTheBook, abi.Limits{}, untilStopped(0)); len(s.requests) != 3 || !result.Truncated {
		t.Errorf("three turns made %d calls, and gave %+v", len(s.requests), result)
	}
	limittest.Edge(t, "loop.output", func(n int) any { return run("", abi.Limits{}, pageOf(n)) }, "bytes are left out here")
	limittest.Edge(t, "loop.logged", func(n int) any {
		run("", abi.Limits{}, pageOf(n))
		return s.logged[0].Detail
	}, "…")
	perCall := limittest.Figure(t, "loop.calls")
	limittest.Edge(t, "loop.calls", func(n int) any {
		const count = 8
		window := abi.Limits{Window: int64(count*perCall - (n - perCall))}
		return run("", window, calls(slices.Repeat([]string{"page", `{"Number":1,"Words":0}`}, count)...))
	}, "Your last 1 calls were not made")
	limittest.Edge(t, "loop.step-id", func(n int) any {
		s.play(t, scene{cast: cast{"Lead": {scouts(`{"id":"` + limittest.Text(n) + `","prompt":"Look"}`), reportDone}, "Look": {reportDone}}})
		return s.saw("Lead")
	}, "an id has at most 64 bytes")
	limittest.Edge(t, "loop.experts", func(n int) any {
		var grants []string
		for i := range n {
			grants = append(grants, fmt.Sprintf("Agent(extra%d)", i))
			if err := s.runtime.Register(fmt.Sprint("extra", i), s.agent(t, "")); err != nil {
				return err
			}
		}
		s.play(t, scene{RunOptions: runtime.RunOptions{Allow: grants}, cast: cast{"Lead": {reportDone}}})
		return toolNames(s.requests[0])
	}, "[Agent ")
}

func TestLimitsOfResearchAndSummaries(t *testing.T) {
	dir := folder(t, town())
	var says atomic.Pointer[string]
	says.Store(new("NONE"))
	l := newLab(t, dir, runtime.Options{Model: served(t, func(request) response { return response{Content: *says.Load()} })})
	limittest.Edge(t, "research.window", func(n int) any {
		brief := abi.Brief{Goal: bridgeQuestion, Input: fmt.Appendf(nil, `{"reader_window":%d}`, n)}
		if failure := must(l.Run(t.Context(), l.research, brief, runtime.RunOptions{Allow: researchGrants})).Failure; failure != nil {
			return failure
		}
		return nil
	}, "invalid_brief", "reader_window", "maximum")
	limittest.Edge(t, "research.names", func(n int) any {
		for i := range n {
			write(t, dir, fmt.Sprint(i, ".pem"), "")
		}
		return l.ask(bridgeQuestion).Conclusion
	}, "1 more")

	summarise := func(facts string) summary {
		says.Store(&facts)
		return l.summarise(attaching("everything", facts), runtime.RunOptions{})
	}
	limittest.Edge(t, "summary.points", func(n int) any {
		return fmt.Sprint(summarise(numbered("- Crate %d holds apples.\n", 0, n)).Dropped.Facts, " dropped")
	}, "1 dropped")
	limittest.Edge(t, "summary.line", func(n int) any { return summarise("- " + limittest.Padded("The crate holds …", n)).texts() }, "x…")
	limittest.Edge(t, "summary.unread", func(n int) any {
		brief := attaching("everything", *says.Load())
		brief.Input = json.RawMessage(`{"files":[` + limittest.List(`"gone#.md"`, n) + `]}`)
		got := l.summarise(brief, runtime.RunOptions{Allow: []string{"Read"}})
		return fmt.Sprint(n-len(got.Unread), " unnamed: ", got.Uncertainties)
	}, "1 unnamed", "41")
}
