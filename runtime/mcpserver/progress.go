package mcpserver

import (
	"cmp"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/airlock/airlock/runtime"
)

const (
	progressInterval = 250 * time.Millisecond
	// heartbeat keeps a client from timing out on a slow model, or on a compile.
	heartbeat = 5 * time.Second
	maxLatest = 120
)

// progress sums a run's events up, so it takes the same room however many there are.
type progress struct {
	mu                                    sync.Mutex
	agents, modelCalls, toolCalls, tokens int64
	latest                                string

	sent     int
	lastSent time.Time
	lastText string
}

func (p *progress) note(event runtime.Event) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch event.Kind {
	case runtime.Started:
		p.agents++
	case runtime.ModelCalled:
		p.modelCalls, p.tokens = p.modelCalls+1, p.tokens+event.Charge.TotalTokens
	case runtime.ToolCalled:
		p.toolCalls++
		fallthrough
	case runtime.Logged, runtime.Retrying:
		p.latest = " · " + event.Agent + ": " + clip(event.Text, maxLatest)
	}
}

// update returns nil if there is no news, and no heartbeat is due. A run's total is
// never known, so the progress just counts the notifications.
func (p *progress) update(now time.Time) *mcp.ProgressNotificationParams {
	p.mu.Lock()
	defer p.mu.Unlock()
	var text string
	if p.agents > 0 {
		text = fmt.Sprintf("agents: %d · model calls: %d · tool calls: %d · tokens: %d%s", p.agents, p.modelCalls, p.toolCalls, p.tokens, p.latest)
	}
	text = cmp.Or(strings.Join(strings.Fields(text), " "), "starting")
	if text == p.lastText && now.Sub(p.lastSent) < heartbeat {
		return nil
	}
	p.sent, p.lastSent, p.lastText = p.sent+1, now, text
	return &mcp.ProgressNotificationParams{Progress: float64(p.sent), Message: text}
}
