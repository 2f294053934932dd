package workspace

import (
	"fmt"
	"strings"
)

// Each pair of braces can double the work of matching, so they are expanded
// once, within these bounds.
const (
	maxBraces        = 32
	maxAlternatives  = 256
	maxExpandedBytes = 32 << 10
)

var errTooManyAlternatives = fmt.Errorf("its braces are too many: at most %d pairs, giving %d alternatives and %d bytes in all",
	maxBraces, maxAlternatives, maxExpandedBytes)

// expandBraces turns a valid glob such as "a.{b,c}" into "a.b" and "a.c".
func expandBraces(glob string) ([]string, error) {
	return (&expander{rest: glob}).sequence(false)
}

type expander struct {
	rest   string
	braces int
}

// sequence expands up to the end, or within braces to the end of one alternative.
func (e *expander) sequence(nested bool) ([]string, error) {
	stops := "{"
	if nested {
		stops = "{,}"
	}
	expanded := []string{""}
	for {
		n := 0
		for n < len(e.rest) && strings.IndexByte(stops, e.rest[n]) < 0 {
			n += tokenLength(e.rest[n:])
		}
		plain := e.rest[:n]
		if e.rest = e.rest[n:]; !strings.HasPrefix(e.rest, "{") {
			return product(expanded, plain, []string{""})
		}
		choices, err := e.group()
		if err != nil {
			return nil, err
		}
		if expanded, err = product(expanded, plain, choices); err != nil {
			return nil, err
		}
	}
}

func (e *expander) group() ([]string, error) {
	if e.braces++; e.braces > maxBraces {
		return nil, errTooManyAlternatives
	}
	var choices []string
	for e.rest != "" && e.rest[0] != '}' {
		e.rest = e.rest[1:]
		more, err := e.sequence(true)
		if err != nil {
			return nil, err
		}
		if choices = append(choices, more...); len(choices) > maxAlternatives {
			return nil, errTooManyAlternatives
		}
	}
	e.rest = strings.TrimPrefix(e.rest, "}")
	return choices, nil
}

func product(heads []string, middle string, tails []string) ([]string, error) {
	var joined []string
	size := 0
	for _, head := range heads {
		for _, tail := range tails {
			size += len(head) + len(middle) + len(tail)
			if len(joined) == maxAlternatives || size > maxExpandedBytes {
				return nil, errTooManyAlternatives
			}
			joined = append(joined, head+middle+tail)
		}
	}
	return joined, nil
}

// tokenLength measures the escape, character class or single byte that glob starts with.
func tokenLength(glob string) int {
	if glob[0] == '\\' {
		return min(2, len(glob))
	}
	if glob[0] != '[' {
		return 1
	}
	n := 1
	if n < len(glob) && (glob[n] == '^' || glob[n] == '!') {
		n++
	}
	// The first member of a class may be a bracket.
	for first := n; n < len(glob) && (glob[n] != ']' || n == first); n++ {
		if glob[n] == '\\' {
			n++
		}
	}
	return min(n+1, len(glob))
}
