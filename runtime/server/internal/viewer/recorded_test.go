package viewer_test

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host/memory"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/internal/guesttest"
)

const timetable = "# Ferries\n\nThe ferry leaves the north pier at nine.\nIt takes forty minutes, and carries no cars.\nOn Sundays it leaves at ten."

func (w *world) stepThroughFrames(t *testing.T) {
	system, goal := abi.Message{Role: "system", Content: "Answer from the files."}, abi.Message{Role: "user", Content: "When does the ferry leave?"}
	call := abi.Message{Role: "assistant", ToolCalls: []abi.ToolCall{{ID: "c1", Name: "Echo", Arguments: `{"file":"ferry.md"}`}}}
	output, aside := abi.Message{Role: "tool", ToolCallID: "c1", Content: timetable}, abi.Message{Role: "user", Content: "Be quick."}
	compacted := abi.Message{Role: "tool", ToolCallID: "c1", Content: "[cut]"}
	calling := func(messages ...abi.Message) abi.Request {
		return abi.Request{Op: abi.OpChat, Chat: abi.Chat{Messages: messages}}
	}
	id := w.run(t, w.puppet, runtime.RunOptions{Allow: []string{"Echo"}, Limits: abi.Limits{Window: 600}}, guesttest.Script(
		calling(system, goal), echo(timetable), calling(system, goal, call, output, aside), echo("Nobody reads this part of the timetable."),
		calling(system, goal, call, compacted), "\x01]]", use("Bash", "{}"),
		finish(abi.Result{Conclusion: "At nine.", Evidence: []abi.Evidence{{Source: "ferry.md", Quote: "north pier at nine. It takes"}, {Source: "ferry.md", Line: 5, Quote: "at noon"}}}),
	))
	tab := w.open(t, "/runs/"+id)
	tab.press("j" + kb.Enter)
	tab.sees(".frame h2", "Frame 0: brief")
	tab.press(kb.ArrowRight + kb.ArrowRight)
	tab.sees(".stored", "shown whole")
	tab.shoot("frame-tool")
	tab.press(".")
	tab.sees(".frame h3", "The model saw 5 messages · since frame 1: 3 new")
	tab.sees(".messages .new pre", timetable)
	tab.shoot("frame-call")
	tab.press("j")
	tab.sees(".stored", "never shown")
	tab.press(".")
	tab.sees(".messages .compacted pre", "[cut]")
	tab.sees(".messages .dropped", "Be quick.")
	tab.until(`document.querySelectorAll(".chart circle").length === 3 && document.querySelector(".chart .shed.current")`)
	tab.shoot("frame-compacted")

	tab.do(chromedp.Reload())
	tab.sees(".frame h2", "Frame 5: chat")
	tab.click(".frames [aria-current]")
	tab.press(kb.ArrowDown)
	tab.hasFocus("malformed")
	tab.sees(".frame pre", `\x01]]`)
	tab.press(kb.End)
	tab.hasFocus("finish")

	tab.press("3")
	tab.sees(".citation:first-child", "As agent 0 read it in frame 2")
	tab.until(`[...document.querySelectorAll("mark")].map(e => e.textContent).join("|") === "north pier at nine.|It takes"`)
	tab.sees(".citation:last-child", "not verified")
	tab.sees(".citation:last-child .lines", "On Sundays")
	tab.shoot("evidence")
	tab.press("?")
	tab.sees("dialog[open]", "Previous, next frame")
	tab.shoot("help")
	tab.press(kb.Escape + "u")
	tab.sees("[role=tree]", "puppet")
}

func (w *world) followMemoryAndDecideProposals(t *testing.T) {
	grants := []string{"Agent", memory.ReadTool, memory.WriteTool}
	writer, reader := task("Find the pier", remember("pier", "Use the north one.", "working")), task("Plan a trip", use(memory.ReadTool, `{"key":"pier"}`))
	writer.Allow, reader.Allow = grants, grants
	must(w.memory.Apply(t.Context(), memory.Change{
		Action: memory.Write, Place: memory.Place{Layer: memory.Working, Scope: memory.Task, Task: "ferries"}, Key: "rule", Content: memory.Content{Text: "A trip takes cash."},
	}))
	id := w.run(t, w.puppet, runtime.RunOptions{Allow: grants, Task: "ferries"}, guesttest.Script(
		delegate(writer), delegate(reader), remember("season", "No ferries in winter.", "long"), remember("rumour", "Fares\u200b are free.", "long"),
	))
	tab := w.open(t, "/runs/"+id+"/flow")
	tab.sees("tbody tr", "0.1 puppetpier v1 · working/task0.2 puppetread")
	tab.sees("tbody tr", "the operatorrule v1 · working/task0.2 puppetrecall")
	tab.until(`[...document.querySelectorAll(".flow .arrow")].map(e => e.classList[1]).sort().join() === "brief,brief,read,recall,recall,recall,result,result,write,write"`)
	tab.shoot("flow")

	tab.press("5")
	tab.sees(".entry", "Use the north one.")
	tab.sees(".proposal", `Fares\u200b are free.`)
	tab.shoot("memory")
	for key, button := range map[string]string{"season": ".primary", "rumour": "button"} {
		find := fmt.Sprintf(`[...document.querySelectorAll(".proposal")].find(e => e.textContent.includes(%q))`, key)
		evaluate[bool](tab, fmt.Sprintf("%s.querySelector(%q).focus(), true", find, button))
		tab.press(kb.Enter)
		tab.until("!%s", find)
	}
	tab.sees(".empty", "Nothing to review")
	tab.press("M")
	tab.sees(".entry", "No ferries in winter.")
	if entries := must(w.memory.List(t.Context(), memory.Filter{}, "rumour")); len(entries) > 0 {
		t.Errorf("a rejected proposal is remembered: %+v", entries)
	}
}

func (w *world) markupStaysText(t *testing.T) {
	const markup = `<img src=x onerror="ran=1"><script>ran=1</script>`
	agent := w.puppet
	agent.Manifest.Name = markup
	brief := guesttest.Script(
		echo(markup), chat(markup), abi.Request{Op: abi.OpLog, Text: markup, Detail: markup + "\u202e"},
		abi.Request{Op: abi.OpSave, Name: "page.html", Text: markup}, remember(markup, markup, "working"), remember(markup, markup, "long"),
		use(memory.ReadTool, "{}"),
		finish(abi.Result{Conclusion: markup, Assumptions: []string{markup}, Evidence: []abi.Evidence{{Source: "ferry.md", Quote: markup}}}),
	)
	brief.Goal = markup + strings.Repeat("W", 300)
	id := w.run(t, agent, runtime.RunOptions{Allow: []string{"Echo", memory.WriteTool, memory.ReadTool}, Task: "markup"}, brief)
	run, root := "/runs/"+id, "/runs/"+id+"/agents/0"
	tab := w.open(t, "/runs")
	for _, view := range [][]string{
		{"/runs", "td .name", "td .muted"}, {run, "h1", ".goal", ".lane .name"}, {run + "/result", "p.prose", ".bullets", "blockquote", "mark"},
		{run + "/windows", ".charts .name"}, {run + "/flow", ".node .name", ".node.note"}, {run + "/memory", ".entry h3", ".entry p", ".proposal dd"},
		{root + "/frames/1", ".frame > div > pre"}, {root + "/frames/2", ".messages pre"}, {root + "/log", ".log p", ".log pre"}, {root + "/artifacts/page.html", "pre"},
	} {
		tab.visit(view[0])
		for _, selector := range view[1:] {
			tab.sees(selector, markup)
		}
		tab.until(`!window.ran && !document.querySelector("main img, body script, main [style]") && !document.body.textContent.includes("\u202e")`)
		tab.do(chromedp.EmulateViewport(390, 800))
		tab.until("document.documentElement.scrollWidth <= innerWidth")
		tab.shoot("markup-" + path.Base(strings.Replace(view[0], id, "run", 1)))
	}

	dir := t.TempDir()
	must(chromedp.CallBrowser(tab.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{Behavior: browser.SetDownloadBehaviorBehaviorAllow, DownloadPath: dir}))
	tab.click(".card .heading button")
	tab.waitFor("the artifact is saved as it is", func() bool {
		saved, _ := os.ReadFile(filepath.Join(dir, "page.html"))
		return string(saved) == markup
	})
}

func (w *world) foldFilterAndPageATree(t *testing.T) {
	var tasks []abi.Task
	for i := range 120 {
		tasks = append(tasks, abi.Task{Agent: "finish", Brief: abi.Brief{Goal: fmt.Sprint("errand ", i+1)}})
	}
	id := w.run(t, w.puppet, runtime.RunOptions{Allow: []string{"Agent"}, Limits: abi.Limits{Children: 200}}, guesttest.Script(delegate(tasks...)))
	tab := w.open(t, "/runs/"+id)
	rows := func(n int) { tab.until(`document.querySelectorAll("[role=treeitem]").length === %d`, n) }
	rows(100)
	tab.press("jj")
	tab.hasFocus("errand 1")
	tab.press(kb.ArrowLeft + kb.ArrowLeft)
	rows(1)
	tab.press(kb.ArrowRight + "n")
	rows(21)
	tab.press("/" + kb.Backspace + "0.117") // Unlike a keyboard, chromedp types a key that the page has taken.
	rows(1)
	tab.until(`location.hash.endsWith("?find=0.117") && document.activeElement.value === "0.117"`)
	tab.press(kb.Escape + "j" + kb.Enter)
	tab.sees(".goal", "errand 117")
	tab.press("]")
	tab.sees(".goal", "errand 118")
}

func (w *world) signIn(t *testing.T) {
	tab := w.newTab(t)
	tab.excused = []string{"401", "404"}
	tab.do(chromedp.Navigate(w.url + "#/runs/none"))
	tab.click("[name=token]")
	tab.press("wrong" + kb.Enter)
	tab.sees("[role=alert]", "does not accept that token")
	tab.shoot("sign-in")
	tab.click("[name=token]")
	tab.press(w.token + kb.Enter)
	tab.sees("[role=alert]", "Not found")
	tab.press("R")
	tab.sees(".empty", "No runs yet")
	tab.shoot("no-runs")
	tab.click(".top button:last-child")
	tab.sees("h1", "Sign in")
	tab.until("sessionStorage.length === 0")

	tab.do(chromedp.Evaluate[chromedp.Void](fmt.Sprintf("location.hash = %q", "token="+w.token)))
	tab.sees("h1", "Runs")
	tab.until(`!(location.href + JSON.stringify(localStorage) + document.cookie).includes(%q)`, w.token)
}
