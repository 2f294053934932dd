package claim

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A sentence is a statement without its filler, its negations and its linking verb.
type sentence struct {
	words []word
	// link is where the predicate starts, or 0 if no linking verb follows a subject.
	link int
	// equates says that the link is like "is", and assigns that it is ":" or "=".
	equates, assigns  bool
	negated, personal bool
}

// A word is in lower case. Each Chinese character is one.
type word struct {
	text                 string
	number, capital, han bool
}

func (w word) isSpecific() bool { return !w.number && !vague[w.text] }

func (w word) isYear() bool { return len(w.text) == 4 && w.text >= "1800" && w.text <= "2199" }

func set(words string) map[string]bool {
	members := map[string]bool{}
	for w := range strings.FieldsSeq(words) {
		members[w] = true
	}
	return members
}

var (
	filler    = set("a an the that do does did will be been assume assumed assumes assuming about approximately roughly around 假设 假定 大约 约 的 了 会")
	negations = set("not no never 不 没 未 无 非 并非")
	equals    = set("is are was were equals : = 是 为 等于")
	links     = set("has have had costs cost takes 有 达到")
	persons   = set("i we my our 我 我们")
	vague     = set("it this these they there answer result results conclusion status summary total file files source document text page line note found read checked 答案 结果 结论 文件 文档 这 该 此 它 共 发现")
	// labels come before a number that is a name.
	labels = set("page line step file chapter part section item row table figure test task issue # 第")
	scales = map[string]float64{"k": 1e3, "thousand": 1e3, "million": 1e6, "bn": 1e9, "billion": 1e9, "千": 1e3, "万": 1e4, "百万": 1e6, "千万": 1e7, "亿": 1e8}
	// opposites are read as the negation of their value.
	opposites = map[string]string{
		"false": "true", "disabled": "enabled", "unsafe": "safe", "invalid": "valid", "optional": "required", "unavailable": "available",
		"excludes": "includes", "exclude": "includes", "excluded": "included", "fails": "passes", "fail": "passes", "without": "with",
	}

	spellings = strings.NewReplacer("can't", "can not", "cannot", "can not", "won't", "will not", "n't", " not", "n’t", " not",
		"：", ":", "％", "%", " percent", "%", " per cent", "%")
	// The Chinese words here are those that the sets name, and some that only look like negations or links.
	token = regexp.MustCompile(`-?\d+(?:,\d{3})*(?:\.\d+)*|假设|假定|大约|并非|等于|达到|我们|答案|结果|结论|文件|文档|发现|百万|千万|` +
		`未来|非常|非洲|无线|不同|不仅|因为|行为|认为|所有|\p{Han}|[^\p{Han}\PL][\w\p{Latin}\p{Cyrillic}\p{Greek}]*|[:=%#<>\p{Sc}]`)
	sentenceEnd = regexp.MustCompile(`[.!;](?:\s+|$)|[。！；\n]`)
)

// sentences leaves out questions, and what is too long to be one plain statement.
func sentences(text string) (plain []string) {
	for _, part := range sentenceEnd.Split(text, -1) {
		if part = strings.TrimSpace(part); part != "" && len(part) <= 300 && !strings.ContainsAny(part, "?？") {
			plain = append(plain, part)
		}
	}
	return plain
}

func parse(statement string) (s sentence) {
	for _, given := range token.FindAllString(spellings.Replace(statement), -1) {
		first, _ := utf8.DecodeRuneInString(given)
		text := strings.ToLower(given)
		if opposite := opposites[text]; opposite != "" {
			text, s.negated = opposite, !s.negated
		}
		value, err := strconv.ParseFloat(strings.ReplaceAll(text, ",", ""), 64)
		last := len(s.words) - 1
		switch {
		case filler[text]:
		case persons[text]:
			s.personal = true
		case negations[text]:
			s.negated = !s.negated
		case equals[text] || links[text]:
			if s.link == 0 {
				s.link, s.equates, s.assigns = len(s.words), equals[text], text == ":" || text == "="
			}
		case scales[text] != 0 && last >= 0 && s.words[last].number:
			value, _ = strconv.ParseFloat(s.words[last].text, 64)
			s.words[last] = number(value * scales[text])
		case unicode.IsDigit(first) || first == '-':
			if s.words = append(s.words, word{text: text, number: true}); err == nil {
				s.words[last+1] = number(value)
			}
		default:
			s.words = append(s.words, word{text: stem(text), capital: unicode.IsUpper(first), han: unicode.Is(unicode.Han, first)})
		}
	}
	return s
}

func number(value float64) word {
	return word{text: strconv.FormatFloat(value, 'g', 12, 64), number: true}
}

// stem makes "includes" meet "does not include", and "passes" meet "pass".
func stem(text string) string {
	if len(text) <= 3 || vague[text] || labels[text] {
		return text
	}
	return strings.TrimRight(text, "es")
}
