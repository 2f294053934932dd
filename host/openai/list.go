package openai

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"
)

const maxListBytes = 8 << 20

// Server returns the base URL in a form that is fit to show: with no key, password or query.
func (m *Model) Server() string { return m.secrets.redact(m.address()) }

// Listed asks for the server's list of models, which costs no tokens, and reports
// whether this one is in it. False proves nothing, and a call will tell: some servers
// have no list, some keys may not read it, and some servers answer to any name.
func (m *Model) Listed(ctx context.Context) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, m.baseURL.JoinPath("models").String(), nil)
	if err != nil {
		return false
	}
	if m.apiKey != "" {
		request.Header.Set("Authorization", "Bearer "+m.apiKey)
	}
	response, err := m.client.Load().Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close() //nolint:errcheck // The outcome is known by then.
	type entry struct{ ID string }
	var list struct{ Data []entry }
	if response.StatusCode != http.StatusOK || json.NewDecoder(io.LimitReader(response.Body, maxListBytes)).Decode(&list) != nil {
		return false
	}
	// Gemini and Ollama list longer names than they take.
	return slices.ContainsFunc(list.Data, func(e entry) bool {
		return e.ID == m.name || strings.TrimSuffix(strings.TrimPrefix(e.ID, "models/"), ":latest") == m.name
	})
}
