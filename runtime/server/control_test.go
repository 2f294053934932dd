package server

import (
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/store"
)

// pauses are what can happen to a run while it waits.
var pauses = map[string]struct {
	patience time.Duration
	restart  func(*process)
}{
	"at once":                  {},
	"after a shutdown":         {restart: func(p *process) { p.stop() }},
	"after a crash":            {restart: (*process).crash},
	"once parked":              {patience: time.Millisecond},
	"once parked and shutdown": {patience: time.Millisecond, restart: func(p *process) { p.stop() }},
}

// underEachPause gives test a function that waits for the run to ask, and then for the pause.
func underEachPause(t *testing.T, test func(ann *client, next func(run string) Run)) {
	t.Parallel()
	for name, pause := range pauses {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.tenants[0].MaxRuns = 1
			p := s.start(Options{Patience: pause.patience})
			ann := p.as("ann")
			test(&ann, func(run string) Run {
				seen := ann.waits(run)
				if pause.patience > 0 {
					if seen = ann.ends(run, abi.NeedsInput, ""); !seen.Waiting || seen.Result.Failure != nil {
						t.Fatalf("got %s", show(seen))
					}
					ann.ends(ann.begin(order("quick")), abi.Done, "")
				}
				if pause.restart != nil {
					pause.restart(p)
					p = s.start(Options{Patience: pause.patience})
					ann = p.as("ann")
				}
				return seen
			})
		})
	}
}

func TestAnAnswerReachesItsOwnQuestion(t *testing.T) {
	underEachPause(t, func(ann *client, next func(string) Run) {
		run := ann.begin(order("asker"))
		first := next(run)
		ann.post(http.StatusBadRequest, run+"/answer", `{"answers":["which?"]}`)
		ann.post(http.StatusBadRequest, run+"/answer", show(answers{first.QuestionID, []string{"one", "too many"}}))
		ann.answer(http.StatusOK, run, first.QuestionID, "one")
		second := next(run)
		ann.answer(http.StatusConflict, run, first.QuestionID, "late")
		ann.answer(http.StatusOK, run, second.QuestionID, "two")
		ann.ends(run, abi.Done, "")
		ann.answer(http.StatusConflict, run, second.QuestionID, "late")
		if got := ann.repliesTo(run, abi.OpAsk); !slices.Equal(got, []string{`{"ok":["one"]}`, `{"ok":["two"]}`}) || ann.count("first") != 1 || second.Questions[0] != "Which one?" {
			ann.Errorf("got %s after %d model calls", got, ann.count("first"))
		}
	})
}

func TestADecisionServesOneCall(t *testing.T) {
	underEachPause(t, func(ann *client, next func(string) Run) {
		run := ann.begin(order("mailer", `"ask":["send"]`))
		first := next(run).Approvals[0]
		if string(first.Args) != `{"to":"<ann>"}` || first.Tool != "send" || first.Path != "0" || ann.count("send") != 0 {
			ann.Fatalf("got %s", show(first))
		}
		ann.post(http.StatusBadRequest, run+"/approvals/"+first.ID, `{}`)
		ann.post(http.StatusOK, run+"/approvals/"+first.ID, `{"approve":true}`)
		second := next(run).Approvals[0]
		ann.post(http.StatusNotFound, run+"/approvals/"+first.ID, `{"approve":true}`)
		ann.post(http.StatusOK, run+"/approvals/"+second.ID, `{"approve":false}`)
		ann.ends(run, abi.Done, "")
		if got := ann.repliesTo(run, abi.OpTool); ann.count("send") != 1 || !strings.Contains(got[0], "sent") || !strings.Contains(got[1], "refused") {
			ann.Errorf("got %s after %d calls", got, ann.count("send"))
		}
	})
}

func TestAWaitingRunCanBeCancelledAndResumed(t *testing.T) {
	underEachPause(t, func(ann *client, next func(string) Run) {
		run := ann.begin(order("asker"))
		asked := next(run)
		ann.post(http.StatusOK, run+"/cancel", "")
		if got := ann.ends(run, abi.Failed, abi.Cancelled); got.Waiting || got.Questions != nil {
			ann.Errorf("got %s", show(got))
		}
		ann.answer(http.StatusConflict, run, asked.QuestionID, "late")
		ann.post(http.StatusAccepted, run+"/resume", "")
		if again := ann.waits(run); again.QuestionID != asked.QuestionID {
			ann.Errorf("got %s", show(again))
		}
	})
}

func TestAnAnswerThatWasUsedIsNotUsedAgain(t *testing.T) {
	s := newSite(t)
	p := s.start(Options{})
	ann := p.as("ann")
	run := ann.begin(order("ponder"))
	first := ann.waits(run)
	ann.answer(http.StatusOK, run, first.QuestionID, "one")
	s.untilHeld(1)
	p.crash()
	s.release()
	if second := s.start(Options{}).as("ann").waits(run); second.QuestionID == first.QuestionID {
		t.Errorf("got %s", show(second))
	}
}

func TestResumeWithAHigherLimit(t *testing.T) {
	s := newSite(t)
	s.tenants[0].Limits.ModelCalls = 5
	ann := s.start(Options{}).as("ann")
	run := ann.begin(order("slow", `"limits":{"model_calls":1}`))
	ann.ends(run, abi.Failed, abi.CallsExceeded)
	if got := ann.post(http.StatusOK, run+"/cancel", ""); got.Reason != abi.CallsExceeded {
		t.Errorf("a cancel after the end gives %s", show(got))
	}
	ann.post(http.StatusBadRequest, run+"/cancel", `{"force":true}`)
	ann.post(http.StatusForbidden, run+"/resume", `{"limits":{"model_calls":6}}`)
	if got := ann.post(http.StatusAccepted, run+"/resume", `{"limits":{"model_calls":2}}`); got.Status != store.Running || got.Result != nil {
		t.Errorf("got %s", show(got))
	}
	ann.post(http.StatusConflict, run+"/resume", "")
	s.release()
	if got := ann.ends(run, abi.Done, ""); got.Attempts != 2 || got.Usage.TotalTokens != 22 || s.count("first") != 1 {
		t.Errorf("got %s", show(got))
	}
}

func TestACrowdOfApprovalsTakesTurns(t *testing.T) {
	s := newSite(t)
	s.tenants[0].Limits.Parallel = 2 * maxListed
	ann := s.start(Options{}).as("ann")
	run := ann.begin(order("crowd", `"allow":["Agent"]`, `"ask":["send"]`))
	ann.await(run, func(r Run) bool { return len(r.Approvals) >= maxListed })
	for range maxListed + 3 {
		pending := ann.waits(run).Approvals
		if ann.post(http.StatusOK, run+"/approvals/"+pending[0].ID, `{"approve":true}`); len(pending) > maxListed {
			t.Fatalf("%d approvals are listed", len(pending))
		}
	}
	if ann.ends(run, abi.Done, ""); s.count("send") != maxListed+3 {
		t.Errorf("%d letters were sent", s.count("send"))
	}
}
