package research

import (
	"strconv"
	"strings"
	"unicode"
)

// A claim is one line of a model's reply.
type claim struct {
	// question counts from 0, and is -1 if the line does not say which it answers.
	question int
	// The two are the same where the model wrote only one of them.
	answer, quote string
}

// parseClaims reads a reply to so many numbered questions, or with 0 to one
// that has no number. It is lenient, because small models keep to no format.
func parseClaims(reply string, numbered int) (claims []claim) {
	if _, after, thought := strings.Cut(reply, "</think>"); thought {
		reply = after
	}
	question := -1
	if numbered <= 1 {
		question = 0
	}
	for line := range strings.Lines(reply) {
		line = oneLine(line)
		if number, rest, found := cutNumber(line); found && numbered > 0 {
			if line = rest; numbered > 1 {
				if question = number - 1; question >= numbered {
					question = -1
				}
			}
		}
		c := claim{question, line, line}
		for _, bar := range []string{` | "`, ` | “`, `|"`, `｜`} {
			if answer, _, found := strings.Cut(line, bar); found {
				c.answer, c.quote = strings.TrimSpace(answer), strings.Trim(line[len(answer):], ` |｜"“”`)
				break
			}
		}
		if c.answer == "" {
			c.answer = c.quote
		}
		if !isNone(c.answer) && strings.ContainsFunc(c.quote, isWordRune) {
			claims = append(claims, c)
		}
	}
	return claims
}

// cutNumber reads the start of a line such as "2. text", "**2)** text" or "2、text".
func cutNumber(line string) (number int, rest string, found bool) {
	line = strings.TrimLeft(line, "-*# ")
	rest = strings.TrimLeft(line, "0123456789")
	number, err := strconv.Atoi(line[:len(line)-len(rest)])
	for _, mark := range []string{". ", ") ", ": ", ".** ", ")** ", "、", "．"} {
		if text, marked := strings.CutPrefix(rest, mark); marked && err == nil {
			return number, strings.TrimSpace(text), true
		}
	}
	return 0, "", false
}

func isNone(text string) bool {
	return strings.EqualFold(strings.TrimFunc(text, func(r rune) bool { return !isWordRune(r) }), "none")
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
