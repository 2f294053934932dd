package main

import (
	"context"
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/tokens"
	"github.com/airlock/airlock/runtime/internal/benchmark/chat"
)

// prose draws on the lines of Airlock's docs, which mix sentences, tables and code. No
// two of its conversations are alike, so that no cache can answer for a first call.
type prose struct {
	lines  []countedLine
	random *rand.Rand
}

type countedLine struct {
	text   string
	tokens int
}

func readProse(ctx context.Context) (*prose, error) {
	root, err := folderOf(ctx, modulePath)
	if err != nil {
		return nil, err
	}
	pages, _ := filepath.Glob(filepath.Join(root, "docs", "*.md"))
	p, counter := &prose{random: rand.New(rand.NewPCG(1, 1))}, tokens.NewCounter(modelName, false)
	for _, page := range pages {
		text, err := os.ReadFile(page)
		if err != nil {
			return nil, err
		}
		for line := range strings.Lines(string(text)) {
			if strings.TrimSpace(line) != "" {
				p.lines = append(p.lines, countedLine{line, int(counter.Text(line))})
			}
		}
	}
	if len(p.lines) == 0 {
		return nil, errors.New("the docs, from which conversations are made, are missing")
	}
	return p, nil
}

// conversation makes a short call, so that there is a moment to time from, then one with
// so many tokens of context, then later ones that each add the reply and a line.
func (p *prose) conversation(context, later int, reply string) chat.Conversation {
	const perMessage = 200
	c := chat.Conversation{Messages: []abi.Message{{Role: abi.RoleUser, Content: "Hello."}}, Calls: []int{1}}
	for context > 0 || len(c.Messages)%2 == 0 {
		text, count := p.passage(min(perMessage, context))
		role := []string{abi.RoleUser, abi.RoleAssistant}[len(c.Messages)%2]
		c.Messages, context = append(c.Messages, abi.Message{Role: role, Content: text}), context-count
	}
	c.Calls = append(c.Calls, len(c.Messages))
	for range later {
		text, _ := p.passage(1)
		c.Messages = append(c.Messages, abi.Message{Role: abi.RoleAssistant, Content: reply}, abi.Message{Role: abi.RoleUser, Content: text})
		c.Calls = append(c.Calls, len(c.Messages))
	}
	return c
}

func (p *prose) passage(atLeast int) (text string, tokens int) {
	for text == "" || tokens < atLeast {
		line := p.lines[p.random.IntN(len(p.lines))]
		text, tokens = text+line.text, tokens+line.tokens
	}
	return text, tokens
}
