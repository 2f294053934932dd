package openai

import (
	"bytes"
	"regexp"
	"strings"
	"sync"
)

// The request fields on which servers disagree.
const (
	fieldMaxTokens           = "max_tokens"
	fieldMaxCompletionTokens = "max_completion_tokens"
	fieldStreamOptions       = "stream_options"
	fieldTemperature         = "temperature"
)

var (
	reasoningModel = regexp.MustCompile(`^(o[1-9]|gpt-[5-9])\b`)
	unsupported    = regexp.MustCompile(`unsupported|not support|unknown|unrecogni[sz]ed|unexpected|deprecated|` +
		`not permitted|not allowed|extra_forbidden|use .?max_|only (the default|\S+ is allowed)`)
	// outOfRange marks a complaint about one value, which says nothing of the field.
	outOfRange = regexp.MustCompile(`too (large|high|small|low)|at (most|least)|(more|greater|less) than|range|between|exceed`)
)

// A dialect is what has been learnt about the fields that one server accepts.
type dialect struct {
	// capFields are in order of preference.
	capFields []string

	mu       sync.Mutex
	rejected map[string]bool
}

type fieldChoice struct {
	capField                   string
	streamOptions, temperature bool
}

// newDialect prefers max_tokens except at OpenAI, because the servers that do
// not take it say so, while those that do not take its successor ignore it.
func newDialect(capField, hostname, model string) *dialect {
	d := &dialect{rejected: map[string]bool{}}
	switch hostname = strings.ToLower(hostname); {
	case capField != "":
		d.capFields = []string{capField}
	case hostname == "api.openai.com", strings.HasSuffix(hostname, ".openai.azure.com"), reasoningModel.MatchString(model):
		d.capFields = []string{fieldMaxCompletionTokens, fieldMaxTokens}
	default:
		d.capFields = []string{fieldMaxTokens, fieldMaxCompletionTokens}
	}
	return d
}

func (d *dialect) current() fieldChoice {
	d.mu.Lock()
	defer d.mu.Unlock()
	capField := d.capFields[0]
	if d.rejected[capField] {
		capField = d.capFields[1]
	}
	return fieldChoice{capField, !d.rejected[fieldStreamOptions], !d.rejected[fieldTemperature]}
}

// reject stops field from being sent, and reports whether a request can do
// without it. The last cap field is never given up.
func (d *dialect) reject(field string) bool {
	if field == d.capFields[len(d.capFields)-1] {
		return false
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.rejected[field] = true
	return true
}

// rejectedField returns the optional field of r that c says is not supported.
func (r *request) rejectedField(c *complaint) string {
	text := c.searchText()
	if !unsupported.MatchString(text) || outOfRange.MatchString(text) {
		return ""
	}
	for _, field := range r.optional {
		if c.param == field || c.param == "" && strings.Contains(text, field) && !r.mentions(field) {
			return field
		}
	}
	return ""
}

// mentions reports whether the guest's own text holds a word. Servers quote
// that text in errors, and one guest must not change what is sent for all.
func (r *request) mentions(word string) bool {
	return bytes.Contains(bytes.ToLower(r.head[:r.guestBytes]), []byte(word))
}
