// Package claim reads plain statements as a subject and a value, so that they can
// be compared. Where it is in doubt, it reads nothing.
package claim

import (
	"slices"
	"strings"
)

// A Claim is one reading of a statement.
type Claim struct{ Subject, Value, Statement string }

// Contradicts reports whether two claims on one subject exclude each other.
// "Postgres" and "Postgres Server" do not.
func (c Claim) Contradicts(other Claim) bool {
	own, others := " "+c.Value+" ", " "+other.Value+" "
	return !strings.Contains(own, others) && !strings.Contains(others, own)
}

// In returns one result's claims, one to a subject. A subject to which it gives
// several values is a list, on which others may differ without conflict.
func In(assumptions []string, conclusion string) (claims []Claim) {
	isList := map[string]bool{}
	values := map[string]string{}
	for i, text := range append(slices.Clone(assumptions), conclusion) {
		for _, statement := range sentences(text) {
			for _, c := range read(statement, i < len(assumptions)) {
				if value, known := values[c.Subject]; !known {
					c.Statement = statement
					claims, values[c.Subject] = append(claims, c), c.Value
				} else if value != c.Value {
					isList[c.Subject] = true
				}
			}
		}
	}
	return slices.DeleteFunc(claims, func(c Claim) bool { return isList[c.Subject] })
}

func read(statement string, assumed bool) (claims []Claim) {
	s := parse(statement)
	// What a sibling says of "the file" or of its own work, it says of another thing.
	subject := s.words
	if s.link > 0 {
		subject = s.words[:s.link]
	}
	if len(s.words) < 2 || s.personal && !assumed || !slices.ContainsFunc(subject, word.isSpecific) || vague[s.words[0].text] && s.link <= 0 {
		return nil
	}
	truth := Claim{Subject: "whether " + join(s.words), Value: "yes"}
	if s.negated {
		truth.Value = "no"
		return []Claim{truth}
	}
	claims = append(claims, truth)
	if at := s.quantity(); at >= 0 {
		return append(claims, Claim{Subject: "how much " + join(s.words[:at]) + " # " + join(s.words[at+1:]), Value: s.words[at].text})
	}
	if s.isValue(assumed) {
		claims = append(claims, Claim{Subject: "what " + join(subject), Value: join(s.words[s.link:])})
	}
	return claims
}

// quantity finds the number that a sentence asserts, as against one that names
// its subject, like the year in "sales in 2024 were 5".
func (s sentence) quantity() int {
	const mostWordsInUnit = 3
	from := s.link
	if from <= 0 {
		from = max(len(s.words)-1-mostWordsInUnit, 1)
	}
	var numbers []int
	for at := from; at < len(s.words); at++ {
		if s.words[at].number && !labels[s.words[at-1].text] {
			numbers = append(numbers, at)
		}
	}
	if at := slices.IndexFunc(numbers, func(at int) bool { return !s.words[at].isYear() }); at >= 0 {
		return numbers[at]
	}
	// With no verb to go by, "sales rose in 2023" leaves room for 2024.
	if len(numbers) == 1 && s.link > 0 {
		return numbers[0]
	}
	return -1
}

// isValue reports whether the predicate names one thing, like "EUR". A subject
// can be "fast" and "cheap" at once.
func (s sentence) isValue(assumed bool) bool {
	if s.link <= 0 || s.link == len(s.words) || !s.equates {
		return false
	}
	value := s.words[s.link:]
	all := func(test func(word) bool) bool {
		return !slices.ContainsFunc(value, func(w word) bool { return !test(w) })
	}
	switch {
	case all(func(w word) bool { return w.han }):
		return assumed && len(value) <= 5
	case all(func(w word) bool { return w.capital }):
		return len(value) <= 3
	}
	return assumed && s.assigns && len(value) == 1
}

func join(words []word) string {
	texts := make([]string, len(words))
	for i, w := range words {
		texts[i] = w.text
	}
	return strings.Join(texts, " ")
}
