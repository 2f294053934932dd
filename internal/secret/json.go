package secret

import (
	"bytes"
	"encoding/json"
	"slices"
)

// JSON returns data without the secrets, and otherwise byte for byte. Keys and
// strings are decoded before they are searched, and a number that holds a secret
// becomes a string.
//
// The result is valid JSON unless data is empty. Data that is not JSON, or whose
// very structure spells a secret, comes back as one redacted string.
func (r *Redactor) JSON(data json.RawMessage) json.RawMessage {
	if r == nil || len(data) == 0 {
		return data
	}
	if !json.Valid(data) {
		return quote(r.Text(string(data)))
	}
	out := make([]byte, 0, len(data))
	for len(data) > 0 {
		size := tokenSize(data)
		out, data = append(out, r.token(data[:size])...), data[size:]
	}
	if slices.ContainsFunc(r.matcher.find(string(out)), func(s span) bool { return s.end-s.start >= wordBytes }) {
		return quote(r.Text(string(out)))
	}
	return out
}

// tokenSize measures the string or number that starts valid JSON. Anything else
// goes a byte at a time.
func tokenSize(data []byte) int {
	size := 1
	switch {
	case data[0] == '"':
		for ; data[size] != '"'; size++ {
			if data[size] == '\\' {
				size++
			}
		}
		return size + 1
	case startsNumber(data[0]):
		return len(data) - len(bytes.TrimLeft(data, "+-.0123456789eE"))
	}
	return size
}

func startsNumber(b byte) bool { return b == '-' || '0' <= b && b <= '9' }

func (r *Redactor) token(token []byte) []byte {
	var text string
	switch {
	case token[0] == '"':
		_ = json.Unmarshal(token, &text) // The whole was valid.
	case startsNumber(token[0]):
		text = string(token)
	}
	if clean := r.Text(text); clean != text {
		return quote(clean)
	}
	return token
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // A string always encodes.
	return quoted
}
