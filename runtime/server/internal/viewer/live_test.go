package viewer_test

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/internal/guesttest"
	"github.com/airlock/airlock/runtime/tenant"
)

func (w *world) watchARunAndAnswerIt(t *testing.T) {
	tab := w.open(t, "/runs")
	held, release := w.hold()
	id := w.start(t, tenant.Request{Limits: abi.Limits{Tokens: 90000}, Grants: runtime.Grants{Allow: []string{"Agent"}}, Brief: guesttest.Script(
		abi.Request{Op: abi.OpSpawn, Tasks: []abi.Task{task("Look up the timetable", held), task("Look up the fares", chat("fares"))}},
		abi.Request{Op: abi.OpAsk, Questions: []string{"Which pier?"}},
		abi.Request{Op: abi.OpWait}, abi.Request{Op: abi.OpWait},
	)})
	tab.sees("tbody tr:first-child", "waiting for you")
	tab.press("j" + kb.Enter)
	tab.sees(`[id="agent-0.1"]`, "calling a model")
	tab.sees(`[id="agent-0.2"]`, "done")
	tab.sees(".ask", "Which pier?")
	tab.until(`document.querySelector('[id="agent-0"] [role=meter]').ariaValueMax === "90000"`)

	tab.press("a\tThe north t")
	tab.shoot("live")
	tab.do(chromedp.EmulateViewport(1360, 400))
	evaluate[bool](tab, "scrollTo(0, 150), true")
	tab.until("scrollY === 150")
	release()
	tab.sees(`[id="agent-0.1"]`, "done")
	tab.until(`scrollY === 150 && document.activeElement.value === "The north t"`)

	// A stream that breaks goes on where it stopped.
	tab.visit("/runs/" + id + "/activity")
	tab.sees(".activity", "Which pier?")
	before := len(tab.sent("/events"))
	tab.excused = []string{"/events", "net::ERR_"}
	w.server.CloseClientConnections()
	tab.waitFor("the stream resumes", func() bool {
		streams := tab.sent("/events")
		return len(streams) > before && streams[len(streams)-1].Headers["Last-Event-ID"] != nil
	})
	tab.press("wo")
	tab.do(chromedp.KeyEvent(kb.Enter, chromedp.KeyModifiers(chromedp.ModifierCtrl)))
	tab.sees("header .status", "done")
	if answers, _ := guesttest.Reply[[]string](t, w.result(t, id), 1); len(answers) != 1 || answers[0] != "The north two" {
		t.Errorf("the agent got %q", answers)
	}
	tab.until(`!document.querySelector(".ask")`)
	tab.sees(".activity li:first-child", "finished")
	tab.until(`[...document.querySelectorAll(".activity li > .path")].reverse().every((e, i) => e.textContent == i + 1)`)
	tab.shoot("activity")
}

func (w *world) pollARunWithoutEvents(t *testing.T) {
	held, release := w.hold()
	id, ended := runtime.NewRunID(), make(chan error)
	go func() {
		_, err := w.apart.Run(t.Context(), w.puppet, guesttest.Script(held), runtime.RunOptions{ID: id})
		ended <- err
	}()
	tab := w.open(t, "/runs")
	tab.click(`a[href$="` + id + `"]`)
	tab.sees(".lane", "calling a model")
	tab.excused = []string{"502"}
	w.down.Store(true)
	defer w.down.Store(false)
	tab.sees(".stale", "502")
	tab.sees(".lane", "calling a model")
	tab.shoot("stale")
	w.down.Store(false)
	release()
	must(0, <-ended)
	tab.sees(".lane", "done")
	tab.until(`document.querySelector(".stale:empty")`)
	tab.press("6")
	tab.sees(".empty", "No events")
}

func (w *world) decideApprovals(t *testing.T) {
	const disguised = `{"text":"cat notes\u202e;rm\u200b\r\u00a0<b>x</b>","copies":9007199254740993}`
	id := w.start(t, tenant.Request{Grants: runtime.Grants{Ask: []string{"Echo"}}, Brief: guesttest.Script(
		use("Echo", disguised), use("Echo", `{"text":"second`+strings.Repeat(`\n`, 12)+`end"}`),
	)})
	tab := w.open(t, "/runs/"+id)
	tab.sees(".approval dd", `cat notes\u202e;rm\u200b\u000d\u00a0<b>x</b>`)
	tab.sees(".approval dd", "9007199254740993")
	tab.sees(".lane", "awaiting approval")
	tab.shoot("approval")
	tab.press("a\t")
	tab.hasFocus("Refuse")
	tab.press(kb.Enter)

	tab.sees(".recap", "is long (13 lines, 21 characters), and starts: second end")
	// A key that was meant for one call must not decide the next.
	tab.until(`!document.activeElement.closest(".approval")`)
	tab.click(".approval .primary")
	tab.sees("header .status", "done")
	result := w.result(t, id)
	_, refusal := guesttest.Reply[abi.ToolReply](t, result, 0)
	if reply, _ := guesttest.Reply[abi.ToolReply](t, result, 1); refusal == nil || refusal.Code != abi.Denied || !strings.HasPrefix(reply.Text, "second") {
		t.Errorf("the first call got %v, and the second %+v", refusal, reply)
	}
}

func (w *world) cancelAndResume(t *testing.T) {
	held, release := w.hold()
	id := w.start(t, tenant.Request{Brief: guesttest.Script(chat("first"), held)})
	tab := w.open(t, "/runs/"+id)
	tab.sees(".lane", "calling a model")
	tab.click("#cancel")
	tab.click(".control .danger")
	tab.sees("header .status", "cancelled")
	release()

	tab.click("#resume")
	tab.click("[name=timeout]")
	tab.press("soon" + kb.Enter)
	tab.excused = []string{"/resume"}
	tab.sees(".control [role=alert]", "soon")
	tab.shoot("resume")
	tab.press(strings.Repeat(kb.Backspace, 4))
	tab.click("[name=tokens]")
	tab.press("7777" + kb.Enter)
	tab.sees("header .status", "done")
	tab.sees(".budgets", "/ 7,777")
	tab.until(`document.querySelectorAll(".lane .bar").length === 2`)
	tab.click("a.lane")
	tab.click(".attempts a")
	tab.sees(".attempts [aria-current]", "Attempt 1: failed")
}
