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
	"github.com/airlock/airlock/cmd/airlock/internal/settings"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/memory"
	"github.com/airlock/airlock/host/openai"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/store"
)

// openMemory adds the tools if a grant reaches them.
func (s *session) openMemory(named map[string]bool) error {
	switch {
	case s.store == nil && (named[memory.ReadTool] || named[memory.WriteTool]):
		return errors.New("memory is kept in the store, and this run has none")
	case s.store == nil || !reachesMemory(named):
		return nil
	}
	m, err := s.newMemory(s.store, s.notice)
	if err != nil {
		return err
	}
	return s.addMemory(&s.chosen, m)
}

func reachesMemory(named map[string]bool) bool {
	return named[memory.ReadTool] || named[memory.WriteTool] || named["*"]
}

// addMemory gives a runtime the tools, and their embedder.
func (e environment) addMemory(options *runtime.Options, m *memory.Memory) (err error) {
	options.Tools = append(options.Tools, m.Tools()...)
	options.Embedder, err = e.newEmbedder()
	return err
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
