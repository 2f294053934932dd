package research

import (
	"cmp"
	"strconv"
	"strings"
	"unicode"
)

// A claim is one line of a model's reply.
type claim struct {
	// question counts from 0, and is -1 if the line does not say which it answers.
	question int
	// line is all of it but the number. answer and quote are the same where the
	// model wrote only one of them.
	line, answer, quote string
}

// parseClaims reads a reply to so many questions. It is lenient, because small
// models keep to no format. A line without a number belongs to the one before.
func parseClaims(reply string, questions int) (claims []claim) {
	question := -1
	if questions == 1 {
		question = 0
	}
	seen := map[claim]bool{}
	for line := range strings.Lines(reply) {
		line = oneLine(line)
		if number, rest, found := cutNumber(line); found {
			if line = rest; questions > 1 {
				if question = number - 1; question >= questions {
					question = -1
				}
			}
		}
		// Small models loop.
		if c := splitClaim(question, line); !seen[c] && !isNone(c.answer) && strings.ContainsFunc(c.quote, isWordRune) {
			seen[c], claims = true, append(claims, c)
		}
	}
	return claims
}

func splitClaim(question int, line string) claim {
	answer, quote := "", line
	if bar := strings.IndexAny(line, "|｜"); bar >= 0 {
		answer, quote = line[:bar], line[bar:]
	}
	answer, quote = bare(answer), bare(quote)
	return claim{question, line, cmp.Or(answer, quote), cmp.Or(quote, answer)}
}

// bare takes off quotation marks, labels, and the format's own words where a model parrots them.
func bare(text string) string {
	const marks = " |｜*`\"“”「」"
	text = strings.Trim(text, marks)
	for _, label := range []string{answerPlaceholder, quotePlaceholder, "answer", "quote", "a"} {
		if len(text) < len(label) || !strings.EqualFold(text[:len(label)], label) {
			continue
		}
		if rest := text[len(label):]; rest == "" && label != "a" || strings.HasPrefix(rest, ":") {
			return strings.Trim(strings.TrimPrefix(rest, ":"), marks)
		}
	}
	return text
}

// cutNumber reads the start of a line such as "2. text", "**2)** text", "Q2: text" or "2、text".
func cutNumber(line string) (number int, rest string, found bool) {
	line = strings.TrimLeft(line, "-*# ")
	for _, label := range []string{"Question ", "Answer ", "Q", "A"} {
		line = strings.TrimPrefix(line, label)
	}
	rest = strings.TrimLeft(line, "0123456789")
	digits := line[:len(line)-len(rest)]
	number, err := strconv.Atoi(digits)
	// A year that starts a sentence is no question's number.
	if err != nil || len(digits) > 3 {
		return 0, "", false
	}
	for _, mark := range []string{". ", ") ", ": ", ".** ", ")** ", ":** ", "、", "．", "："} {
		if text, marked := strings.CutPrefix(rest+" ", mark); marked {
			return number, strings.TrimSpace(text), true
		}
	}
	return 0, "", false
}

func isNone(text string) bool {
	text = strings.TrimFunc(text, func(r rune) bool { return !isWordRune(r) })
	return strings.EqualFold(text, "none") || strings.EqualFold(text, "n/a")
}

func isWordRune(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
