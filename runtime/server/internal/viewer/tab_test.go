package viewer_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
)

// patience bounds each wait, and only a failure uses it up.
const patience = 90 * time.Second

func startChromium(t *testing.T) context.Context {
	t.Helper()
	program, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip("this needs chromium on PATH")
	}
	// The allocator makes a fresh profile, and removes it.
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]), chromedp.ExecPath(program), chromedp.Flag("no-sandbox", os.Getuid() == 0))
	for _, flag := range []string{"disable-background-networking", "disable-component-update", "disable-sync", "no-first-run", "disable-quic", "disable-gpu"} {
		options = append(options, chromedp.Flag(flag, true))
	}
	allocator, stop := chromedp.NewExecAllocator(context.WithoutCancel(t.Context()), options...)
	t.Cleanup(stop)
	browser, stop := chromedp.NewContext(allocator)
	t.Cleanup(stop)
	if err := chromedp.Do(browser); err != nil {
		t.Fatal(err)
	}
	return browser
}

// A tab fails its test if the page logs anything, or asks for anything that is not the server's.
type tab struct {
	*testing.T
	ctx  context.Context
	base string

	mu       sync.Mutex
	console  []string
	requests []*network.Request
	// excused are parts of the console's messages that the test provokes.
	excused []string
}

func (w *world) newTab(t *testing.T) *tab {
	t.Helper()
	ctx, stop := chromedp.NewContext(w.browser)
	tab := &tab{T: t, ctx: ctx, base: w.url}
	err := chromedp.Listen(ctx, func(event any) {
		if sent, ok := event.(*network.EventRequestWillBeSent); ok {
			tab.mu.Lock()
			defer tab.mu.Unlock()
			tab.requests = append(tab.requests, sent.Request)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	messages := chromedp.Console(ctx)
	var reading sync.WaitGroup
	reading.Go(func() {
		for message, err := range messages {
			if err == nil && message.Type != "debug" {
				tab.console = append(tab.console, message.Text+" "+message.URL)
			}
		}
	})
	t.Cleanup(func() {
		stop()
		reading.Wait()
		for _, message := range tab.console {
			if !slices.ContainsFunc(tab.excused, func(part string) bool { return strings.Contains(message, part) }) {
				t.Errorf("the console has: %s", message)
			}
		}
		if len(tab.sent("")) == 0 {
			t.Error("no request was seen")
		}
		for _, request := range tab.sent("") {
			if !strings.HasPrefix(request.URL, w.url) || strings.Contains(request.URL, w.token) {
				t.Errorf("the page asked for %s", request.URL)
			}
		}
	})
	tab.do(chromedp.EmulateViewport(1360, 860))
	return tab
}

// open returns a tab that is signed in, and shows a view.
func (w *world) open(t *testing.T, view string) *tab {
	t.Helper()
	tab := w.newTab(t)
	tab.do(chromedp.Navigate(w.url + "#" + view + "?token=" + w.token))
	tab.settle()
	return tab
}

// sent returns the requests whose URL has a part.
func (t *tab) sent(part string) []*network.Request {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(t.requests), func(r *network.Request) bool { return !strings.Contains(r.URL, part) })
}

func (t *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	t.Helper()
	if err := chromedp.Do(t.ctx, steps...); err != nil {
		t.Fatal(err)
	}
}

func evaluate[T any](t *tab, expression string) T {
	t.Helper()
	value, err := chromedp.Run(t.ctx, chromedp.Evaluate[T](expression))
	if err != nil {
		t.Fatalf("%s: %v", expression, err)
	}
	return value
}

func (t *tab) waitFor(what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never came true that %s. The page reads:\n%.3000s", what, evaluate[string](t, `location.hash + "\n" + document.body.innerText`))
		}
	}
}

func (t *tab) until(format string, args ...any) {
	t.Helper()
	condition := fmt.Sprintf(format, args...)
	t.waitFor(condition, func() bool { return evaluate[bool](t, "Boolean("+condition+")") })
}

// sees waits for an element that has a text.
func (t *tab) sees(selector, text string) {
	t.Helper()
	t.until(`[...document.querySelectorAll(%q)].some(e => e.textContent.includes(%q))`, selector, text)
}

func (t *tab) hasFocus(text string) {
	t.Helper()
	t.until(`document.activeElement.matches("a, button") && document.activeElement.textContent.includes(%q)`, text)
}

func (t *tab) settle() {
	t.Helper()
	t.until(`document.getElementById("page")?.dataset.loading === "false"`)
}

func (t *tab) visit(view string) {
	t.Helper()
	evaluate[bool](t, fmt.Sprintf(`window.moved = location.hash === %q; addEventListener("hashchange", () => window.moved = true, {once: true}); location.hash = %[1]q; true`, "#"+view))
	t.until("window.moved")
	t.settle()
}

func (t *tab) press(keys string) {
	t.Helper()
	t.do(chromedp.KeyEvent(keys))
}

func (t *tab) click(selector string) {
	t.Helper()
	t.until("document.querySelector(%q)", selector)
	t.do(chromedp.Click(chromedp.CSS(selector)))
}

// shoot saves the view in both themes and on a phone, if AIRLOCK_SCREENSHOTS names a folder.
func (t *tab) shoot(name string) {
	t.Helper()
	dir := os.Getenv("AIRLOCK_SCREENSHOTS")
	if dir == "" {
		return
	}
	for _, look := range []struct {
		name, theme string
		width       int64
	}{{"narrow", "light", 390}, {"dark", "dark", 1360}, {"light", "light", 1360}} {
		t.do(chromedp.EmulateViewport(look.width, 860))
		evaluate[bool](t, fmt.Sprintf(`localStorage.setItem("airlock theme " + location.pathname, %q); dispatchEvent(new Event("hashchange"))`, look.theme))
		image, err := chromedp.Run(t.ctx, chromedp.CaptureScreenshot())
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name+"-"+look.name+".png"), image, 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}
