package openai

import (
	"encoding/base64"
	"encoding/json"
	"html"
	"net/url"
	"strings"
	"unicode"
)

const (
	// Any run of fragmentBytes from a secret is hidden, since a server may echo
	// one in part.
	fragmentBytes = 12
	// A secret under wordBytes is hidden only as a whole word. Otherwise the
	// placeholder key "x" would ruin every message.
	wordBytes = 6

	maxQuoteRunes = 500
	redacted      = "[redacted]"
)

// secrets are the texts that no error may hold.
type secrets map[string]struct{}

func newSecrets(apiKey string, baseURL *url.URL) secrets {
	s := secrets{}
	s.add(apiKey)
	if user := baseURL.User; user != nil {
		password, _ := user.Password()
		s.add(user.Username())
		s.add(password)
		s.add(user.String())
		s.add(base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password)))
	}
	for pair := range strings.SplitSeq(baseURL.RawQuery, "&") {
		value := pair[strings.IndexByte(pair, '=')+1:]
		s.add(value)
		if plain, err := url.QueryUnescape(value); err == nil {
			s.add(plain)
		}
	}
	return s
}

// add records a secret as it is, and as a URL, a web page or JSON would hold it.
func (s secrets) add(secret string) {
	if secret == "" {
		return
	}
	quoted, _ := json.Marshal(secret) // A string always encodes.
	forms := []string{secret, url.QueryEscape(secret), url.PathEscape(secret), html.EscapeString(secret), string(quoted[1 : len(quoted)-1])}
	for _, form := range forms {
		size := min(len(form), fragmentBytes)
		for start := range len(form) - size + 1 {
			s[form[start:start+size]] = struct{}{}
		}
	}
}

func (s secrets) redact(text string) string {
	var out strings.Builder
	hiddenUntil := -1
	for i := range len(text) {
		if size := s.matchAt(text, i); size > 0 {
			if i > hiddenUntil {
				out.WriteString(redacted)
			}
			hiddenUntil = max(hiddenUntil, i+size)
		}
		if i >= hiddenUntil {
			out.WriteByte(text[i])
		}
	}
	return out.String()
}

// matchAt returns the length of the longest secret that starts at text[i].
func (s secrets) matchAt(text string, i int) int {
	for size := min(fragmentBytes, len(text)-i); size > 0; size-- {
		if _, found := s[text[i:i+size]]; found && (size >= wordBytes || !inWord(text, i-1) && !inWord(text, i+size)) {
			return size
		}
	}
	return 0
}

func inWord(text string, i int) bool {
	if i < 0 || i >= len(text) {
		return false
	}
	b := rune(text[i])
	return b <= unicode.MaxASCII && (unicode.IsLetter(b) || unicode.IsDigit(b))
}

// quote makes foreign text fit for a message: one short, printable line with
// no secret in it.
func (s secrets) quote(text string) string {
	words := strings.FieldsFunc(s.redact(text[:min(len(text), maxErrorBytes)]), func(r rune) bool {
		return unicode.IsSpace(r) || !unicode.IsPrint(r)
	})
	line := []rune(strings.Join(words, " "))
	if len(line) > maxQuoteRunes || len(text) > maxErrorBytes {
		return string(line[:min(len(line), maxQuoteRunes)]) + "…"
	}
	return string(line)
}
