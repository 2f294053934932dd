// Package secret keeps known values, such as API keys, out of what a tool
// returns. Start with [NewRedactor].
//
// Redaction stops a secret that is echoed by accident. It cannot stop a program
// that holds the secret and disguises it, so never hand one to untrusted code.
package secret

import (
	"errors"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

const placeholder = "[redacted]"

// A Redactor replaces secrets with "[redacted]", in time linear in the text. It
// is safe for concurrent use. A nil Redactor changes nothing.
type Redactor struct {
	matcher *matcher
}

// NewRedactor returns a Redactor for the values, or nil if all are blank. White
// space around a value is not part of it.
//
// A value is found as it is; with any of its characters escaped for a URL, JSON
// or HTML; in hex; in either base64 alphabet at any alignment; and broken over
// lines. A value under six bytes would match ordinary text everywhere, so it is
// replaced only where it stands as a whole word, and not in hex or base64.
func NewRedactor(values ...string) *Redactor {
	var all []string
	for _, value := range values {
		if value = strings.TrimSpace(value); value != "" {
			all = append(all, spellings(value)...)
		}
	}
	if len(all) == 0 {
		return nil
	}
	return &Redactor{newMatcher(all)}
}

// Text returns text without the secrets. Those that touch or overlap become one
// placeholder. Redact before cutting a text: half a secret is not recognised.
func (r *Redactor) Text(text string) string {
	if r == nil {
		return text
	}
	spans := r.matcher.find(text)
	for _, e := range escapings {
		if plain := e.undo(text); len(plain) != len(text) {
			spans = union(spans, e.locate(text, r.matcher.find(plain)))
		}
	}
	if len(spans) == 0 {
		return text
	}
	var out strings.Builder
	done := 0
	for _, s := range spans {
		out.WriteString(text[done:s.start])
		out.WriteString(placeholder)
		done = s.end
	}
	out.WriteString(text[done:])
	return out.String()
}

// Output returns a copy of out without the secrets in any of its fields.
func (r *Redactor) Output(out host.Output) host.Output {
	if r == nil {
		return out
	}
	out.Text, out.Data, out.Next = r.Text(out.Text), r.JSON(out.Data), r.JSON(out.Next)
	out.Sources = slices.Clone(out.Sources)
	for i := range out.Sources {
		source := &out.Sources[i]
		source.Name, source.Text = r.Text(source.Name), r.Text(source.Text)
	}
	return out
}

// Error returns err itself if it holds no secret. Otherwise it returns a new
// error that wraps nothing, and keeps the code of an [abi.Error].
func (r *Redactor) Error(err error) error {
	if r == nil || err == nil {
		return err
	}
	text := r.Text(err.Error())
	if coded, ok := errors.AsType[*abi.Error](err); ok {
		clean := *coded
		clean.Message, clean.Grant = r.Text(coded.Message), r.Text(coded.Grant)
		if clean != *coded || text != err.Error() {
			return &clean
		}
	}
	if text != err.Error() {
		return errors.New(text)
	}
	return err
}
