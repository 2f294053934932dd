package display

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"golang.org/x/term"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/lineage"
	"github.com/airlock/airlock/runtime"
)

const (
	labelWidth = 100
	noteWidth  = 300
	// maxNotes bounds what one agent can make a log grow by.
	maxNotes = 200
)

// Progress shows a run as it goes: as a live tree on a terminal, and as plain lines elsewhere.
type Progress struct {
	mu     sync.Mutex
	w      io.Writer
	agents map[string]*agent
	root   *agent
	screen *screen // nil off a terminal

	lastRetry string
}

type agent struct {
	parent   *agent
	children []*agent
	name     string
	label    label
	limits   abi.Limits
	// tokens includes the descendants'. peak is the agent's largest call.
	tokens, peak int64
	notes        int
	// outcome is empty while the agent runs.
	outcome string
	status  abi.Status
}

// NewProgress starts to show progress on w.
func NewProgress(w io.Writer) *Progress {
	p := &Progress{w: w, agents: map[string]*agent{}}
	if file, ok := w.(*os.File); ok && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb" && enableEscapes(file) {
		p.screen = newScreen(file, p)
	}
	return p
}

// Close leaves the last state on the screen.
func (p *Progress) Close() {
	if p.screen != nil {
		p.screen.close()
	}
}

// Pause keeps the live tree off the screen while write has the terminal.
func (p *Progress) Pause(write func()) {
	if p.screen == nil {
		write()
		return
	}
	p.screen.pause(write)
}

// Show takes in one event.
func (p *Progress) Show(event runtime.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if event.Kind == runtime.Started {
		p.start(event)
		return
	}
	a := p.agents[event.Path]
	switch event.Kind {
	case runtime.ModelCalled:
		a.peak = max(a.peak, event.Charge.TotalTokens)
		for payer := a; payer != nil; payer = payer.parent {
			payer.tokens += event.Charge.TotalTokens
		}
	case runtime.Retrying:
		// A server that is down tells every agent the same.
		if event.Text != p.lastRetry {
			p.lastRetry = event.Text
			p.note(event, "trying again after: "+event.Text)
		}
	case runtime.ToolCalled:
		if event.Error != nil && event.Error.Code == abi.Denied {
			p.note(event, event.Error.Error())
		} else if a.parent == nil && event.Detail != "" {
			p.note(event, event.Text+" "+event.Detail)
		}
	case runtime.Logged:
		// A step with a status repeats a call, which has its own line.
		if event.Status == "" {
			p.note(event, event.Text)
		}
	case runtime.Asked:
		if a.status = abi.NeedsInput; a.parent != nil {
			p.note(event, "asks its parent: "+strings.Join(event.Result.Questions, " "))
		}
	case runtime.Answered:
		a.status = ""
	case runtime.Interrupted:
		p.note(event, "not repeated, since it may have taken effect: "+event.Text+" "+event.Detail)
	case runtime.Printed:
		for text := range strings.Lines(event.Text) {
			p.note(event, "| "+text)
		}
	case runtime.Finished:
		p.finish(event)
	}
}

func (p *Progress) start(event runtime.Event) {
	a := &agent{name: clip(event.Agent, 24), label: labelOf(event.Brief), limits: event.Limits}
	if event.Path == lineage.Root {
		p.root = a
	} else {
		a.parent = p.agents[lineage.Parent(event.Path)]
		a.parent.children = append(a.parent.children, a)
	}
	p.agents[event.Path] = a
	if p.screen == nil && a.parent == nil {
		p.print(event, "started: "+a.label.fit(labelWidth))
	}
}

func (p *Progress) finish(event runtime.Event) {
	a, result := p.agents[event.Path], event.Result
	if a.status, a.outcome = result.Status, string(result.Status); result.Failure != nil {
		a.outcome = string(result.Failure.Reason)
	}
	if p.screen == nil && a.parent != nil {
		p.print(event, fmt.Sprintf("%s, %s: %s", a.outcome, counted(a.tokens, "token", "tokens"), a.label.fit(labelWidth)))
	}
	delete(p.agents, event.Path)
}

func (p *Progress) note(event runtime.Event, text string) {
	a := p.agents[event.Path]
	if a.notes++; a.notes < maxNotes {
		p.print(event, clip(text, noteWidth))
	} else if a.notes == maxNotes {
		p.print(event, "further messages are not shown")
	}
}

func (p *Progress) print(event runtime.Event, text string) {
	text = fmt.Sprintf("[%s %s] %s\n", event.Path, p.agents[event.Path].name, text)
	if p.screen != nil {
		p.screen.above.WriteString(text)
	} else {
		_, _ = io.WriteString(p.w, text)
	}
}
