package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/cmd/airlock/internal/settings"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/memory"
	"github.com/airlock/airlock/host/openai"
	"github.com/airlock/airlock/runtime/store"
)

// openMemory returns the tools if a grant reaches them, and gives the runtime their embedder.
func (s *session) openMemory(granted map[string]bool) ([]host.Tool, error) {
	switch named := granted[memory.ReadTool] || granted[memory.WriteTool]; {
	case named && s.store == nil:
		return nil, errors.New("memory is kept in the store, and this run has none")
	case s.store == nil || !named && !granted["*"]:
		return nil, nil
	}
	m, err := s.newMemory(s.store, func(format string, args ...any) {
		s.progress.Pause(func() { display.Notice(s.stderr, format, args...) })
	})
	if err != nil {
		return nil, err
	}
	s.chosen.Embedder, err = s.newEmbedder()
	return m.Tools(), err
}

// newMemory gives one notice of each kind of loss, however many calls suffer it.
func (e environment) newMemory(s store.Store, notice func(format string, args ...any)) (*memory.Memory, error) {
	set := e.settings.Memory
	var warned sync.Map
	options := memory.Options{
		ReconfirmAfter: set.ReconfirmAfter.Duration, ArchiveAfter: set.ArchiveAfter.Duration, MinSimilarity: set.Embeddings.MinSimilarity,
		Review: func(_ context.Context, p memory.Proposal) memory.Verdict {
			if slices.ContainsFunc(set.Accept, func(rule settings.Rule) bool { return rule.Accepts(p) }) {
				return memory.Accepted
			}
			return memory.Pending
		},
		Warn: func(err error) {
			loss, _, _ := strings.Cut(err.Error(), ":")
			if _, again := warned.LoadOrStore(loss, true); !again {
				notice("%v", err)
			}
		},
	}
	if set.RecallTokens != nil {
		options.RecallTokens = cmp.Or(*set.RecallTokens, abi.None)
	}
	return memory.New(s.Memory(), options)
}

// newEmbedder returns nil if the settings have none. It sends only the key that they name.
func (e environment) newEmbedder() (host.Embedder, error) {
	set := e.settings.Memory.Embeddings
	if set.Model == "" {
		return nil, nil
	}
	options := openai.Options{Model: set.Model, BaseURL: set.BaseURL, APIKey: os.Getenv(set.APIKeyEnv)}
	if set.APIKeyEnv != "" && options.APIKey == "" {
		return nil, fmt.Errorf("memory.embeddings needs the variable %s, which is not set", set.APIKeyEnv)
	}
	embedder, err := openai.NewEmbedder(options)
	if err != nil {
		return nil, fmt.Errorf("memory.embeddings: %w", err)
	}
	return embedder, nil
}
