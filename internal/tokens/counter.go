// Package tokens counts the tokens of texts and prompts, offline and in time
// that is linear in the text, whoever wrote it.
//
// Start with [NewCounter]. Counts are exact for OpenAI's models. For any other
// they are a yardstick, which [Counter.Learn] calibrates against the server.
package tokens

import (
	"math"
	"regexp"
	"strings"
)

// offlineModel has no tokenizer of its own, so our count is the true one.
const offlineModel = "offline-bm25"

// OpenAI's chat models, by the shape of their names rather than from a list,
// so that later ones are known too.
var (
	cl100kModels = regexp.MustCompile(`^gpt-(3\.5|35|4)($|[-:])`)
	o200kModels  = regexp.MustCompile(`^(gpt-(4o|[1-9]\d?(\.\d+)?)|o[1-9]\d?|chatgpt|codex-mini)($|[-:])`)
)

// A Counter counts tokens for one model. It is safe for concurrent use.
type Counter struct {
	table  func() *table
	exact  bool
	strict bool
	fit    *fit
}

// NewCounter returns a counter for the named model, and loads nothing yet.
//
// A strict counter reserves a token for each byte, whatever the model is
// called: a server can put any model behind any name.
func NewCounter(model string, strict bool) *Counter {
	c := &Counter{table: cl100k, strict: strict, fit: newFit()}
	name := strings.ToLower(model)
	name = strings.TrimPrefix(name[strings.LastIndexByte(name, '/')+1:], "ft:")
	switch {
	case name == offlineModel, cl100kModels.MatchString(name):
		c.exact = true
	case o200kModels.MatchString(name):
		c.table, c.exact = o200k, true
	case strings.HasPrefix(name, "gpt-oss"):
		// The table is OpenAI's, but the chat template is the server's.
		c.table = o200k
	}
	return c
}

// Load loads the model's table now, instead of in the first count. That takes
// a few hundredths of a second, once in a process.
func (c *Counter) Load() { c.table() }

// Text counts the tokens of a text. A special token such as <|endoftext|> is
// ordinary text here.
//
// The count is tiktoken's, except that an unbroken run of more than 384 bytes
// is counted in parts, each of which can be off by a token or two.
func (c *Counter) Text(text string) int64 {
	var n int64
	for part := range parts(text) {
		n += c.table().count(part).tokens()
	}
	return n
}

// Learn calibrates the counter with the number of tokens that a server reported
// for a prompt. count must come from [Conversation.Prompt].
func (c *Counter) Learn(count Count, reported int64) {
	if !c.exact && count.tally.tokens() > 0 && reported > 0 {
		c.fit.learn(count.tally, reported)
	}
}

// Estimate returns the best guess, without a margin, at what the server would
// count for text of which we count plain tokens. It assumes the mix of
// languages of recent prompts, and is plain itself until something is learned.
func (c *Counter) Estimate(plain int64) int64 {
	scaled := math.Round(float64(plain) * c.fit.recentRatio())
	if scaled >= math.MaxInt64 {
		return math.MaxInt64
	}
	return int64(scaled)
}
