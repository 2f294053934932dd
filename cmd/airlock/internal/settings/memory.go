package settings

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/airlock/airlock/host/memory"
	"github.com/airlock/airlock/internal/timespan"
)

// Memory is what docs/memory.md describes. A workspace cannot set it.
type Memory struct {
	ReconfirmAfter Age `toml:"reconfirm_after"`
	ArchiveAfter   Age `toml:"archive_after"`
	// RecallTokens points to 0 to turn recall off.
	RecallTokens *int64 `toml:"recall_tokens"`
	Embeddings   Embeddings
	Accept       []Rule
}

// Embeddings is the model that memory is searched with, if there is one.
type Embeddings struct {
	Model         string
	BaseURL       string  `toml:"base_url"`
	APIKeyEnv     string  `toml:"api_key_env"`
	MinSimilarity float64 `toml:"min_similarity"`
}

// A Rule accepts the proposals that match all that it sets.
type Rule struct {
	Scope     memory.Scope
	AgentID   string `toml:"agent_id"`
	Task      string
	KeyPrefix string `toml:"key_prefix"`
}

// Accepts never looks at an agent's name, which the agent can choose.
func (r Rule) Accepts(p memory.Proposal) bool {
	return r.Scope == p.Scope && strings.HasPrefix(p.Key, r.KeyPrefix) &&
		(r.AgentID == "" || r.AgentID == p.Source.AgentID) && (r.Task == "" || r.Task == p.FromTask)
}

// An Age reads a span of time such as "30d".
type Age struct{ time.Duration }

// UnmarshalTOML implements toml.Unmarshaler.
func (a *Age) UnmarshalTOML(value any) (err error) {
	a.Duration, err = timespan.Parse(fmt.Sprint(value))
	return err
}

func (m Memory) check() error {
	for _, rule := range m.Accept {
		if rule.Scope != memory.Private && rule.Scope != memory.Task && rule.Scope != memory.Global {
			return errors.New("each rule of memory.accept needs a scope: private, task or global")
		}
	}
	switch e := m.Embeddings; {
	case m.RecallTokens != nil && *m.RecallTokens < 0:
		return errors.New("memory.recall_tokens is negative; 0 turns recall off")
	case e != (Embeddings{}) && (e.Model == "" || e.BaseURL == ""):
		return errors.New("memory.embeddings needs a model and a base_url")
	case !(0 <= e.MinSimilarity && e.MinSimilarity <= 1):
		return errors.New("memory.embeddings.min_similarity must be from 0 to 1")
	}
	return nil
}
