package text

import "strings"

// WithoutThinking drops the reasoning that some servers leave in a reply.
func WithoutThinking(reply string) string {
	if _, after, closed := strings.Cut(reply, "</think>"); closed {
		return after
	}
	if strings.HasPrefix(strings.TrimSpace(reply), "<think>") {
		return ""
	}
	return reply
}

// OneLine puts one space for each run of white space, and none at the ends.
func OneLine(text string) string { return strings.Join(strings.Fields(text), " ") }
