package openai

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

const (
	ollamaFingerprint = "fp_ollama"
	// minDroppableTokens is half of the smallest context that Ollama has had by default.
	minDroppableTokens = 1024
)

// checkNothingDropped fails a reply for which Ollama read under two thirds of
// the prompt. It trims a prompt to fit its context, and says so only in its log.
func checkNothingDropped(prompt host.Prompt, usage *host.TokenUsage) error {
	if usage == nil {
		return nil
	}
	var sent int64
	for _, message := range prompt.Messages {
		text := message.Content
		// Chat templates leave out the thinking of earlier turns.
		if _, answer, found := strings.Cut(text, "</think>"); found && message.Role == abi.RoleAssistant {
			text = answer
		}
		sent += min(prompt.Count(text), frugalCount(text))
	}
	if sent < minDroppableTokens || 3*usage.Prompt >= 2*sent {
		return nil
	}
	return &host.ModelError{
		Message: fmt.Sprintf("Ollama read %d tokens of a prompt of about %d or more, and dropped the rest: "+
			"raise its OLLAMA_CONTEXT_LENGTH, or lower the window", usage.Prompt, sent),
		Setting: settingWindow, ContextFull: true,
	}
}

// frugalCount estimates what a tokenizer made for the text's script would need.
// Outside English, OpenAI's can need several times as many tokens.
func frugalCount(text string) int64 {
	var thirds int64
	for _, r := range text {
		thirds++
		if r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hangul) {
			thirds++
		}
	}
	return thirds / 3
}
