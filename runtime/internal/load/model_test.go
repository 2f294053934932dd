package load

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/airlock/airlock/abi"
)

// A model is an OpenAI-compatible server that repeats a prompt, whose first word is
// a tenant's name. Unlike openaitest it keeps no requests, which would pass for a leak.
type model struct {
	delay time.Duration

	mu         sync.Mutex
	open, peak int
	tokens     map[string]int64 // by tenant
	// No call is answered before released is closed. full is closed once awaited calls are open.
	awaited        int
	full, released chan struct{}
}

// hold keeps calls open until release, and says when that many are.
func (m *model) hold(calls int) (full <-chan struct{}, release func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	released := make(chan struct{})
	m.awaited, m.full, m.released = calls, make(chan struct{}), released
	return m.full, sync.OnceFunc(func() { close(released) })
}

// takePeak returns the most calls that were open at once since it was last asked.
func (m *model) takePeak() (peak int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	peak, m.peak = m.peak, 0
	return peak
}

func (m *model) served(tenant string) int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.tokens[tenant]
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request struct{ Messages []abi.Message }
	if json.NewDecoder(r.Body).Decode(&request) != nil || len(request.Messages) == 0 {
		http.Error(w, "no prompt", http.StatusBadRequest)
		return
	}
	prompt := request.Messages[len(request.Messages)-1].Content
	tenant, _, _ := strings.Cut(prompt, " ")
	// This is no tokenizer's count, so the books agree only if they took it from here.
	prompted, completed := 3+len(prompt)%5, len(prompt)

	m.mu.Lock()
	m.tokens[tenant] += int64(prompted + completed)
	m.open++
	if m.peak = max(m.peak, m.open); m.open == m.awaited {
		close(m.full)
		m.awaited = 0
	}
	released := m.released
	m.mu.Unlock()

	<-released
	time.Sleep(m.delay)

	m.mu.Lock()
	m.open--
	m.mu.Unlock()
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = fmt.Fprintf(w, `data: {"choices":[{"delta":{"content":%q},"finish_reason":"stop"}]}`+"\n\n", prompt)
	_, _ = fmt.Fprintf(w, `data: {"choices":[],"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`+"\n\ndata: [DONE]\n\n", prompted, completed)
}
