package match

import (
	"regexp"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A word is one word of a simple command.
type word struct {
	// known says that the word becomes exactly one argument, which is value.
	known bool
	value string
	// text is its canonical spelling.
	text string
}

func (w word) is(value string) bool { return w.known && w.value == value }

// These are matched against a word's unquoted characters.
var (
	globShape  = regexp.MustCompile(`[*?]|\[.*\]`)
	braceShape = regexp.MustCompile(`\{.*(,|\.\.).*\}`)
)

// plainVariable is an expansion that only reads: $NAME, ${NAME} or $?.
var plainVariable = regexp.MustCompile(`^\$(?:([A-Za-z_]\w*|\?)|\{([A-Za-z_]\w*)\})$`)

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// A speller gathers the parts of a word.
type speller struct {
	value strings.Builder
	// shape is the word with _ for whatever was quoted.
	shape strings.Builder
	// text is the spelling that keeps globs and variables alive, up to pending,
	// which is yet to be quoted.
	text, pending strings.Builder
	hasVariable   bool
}

func (s *speller) quoted(text string) {
	s.value.WriteString(text)
	s.pending.WriteString(text)
	s.shape.WriteByte('_')
}

func (s *speller) live(text string) {
	if s.pending.Len() > 0 {
		s.text.WriteString(quote(s.pending.String()))
		s.pending.Reset()
	}
	s.text.WriteString(text)
}

func (s *speller) variable(text string) {
	s.hasVariable = true
	s.shape.WriteByte('_')
	s.live(text)
}

func (s *speller) unquoted(text string) {
	const globSyntax = "*?[]!^-:abcdefghijklmnopqrstuvwxyz" // letters, for [[:alpha:]]
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) {
			i++
			s.quoted(text[i : i+1])
			continue
		}
		s.value.WriteByte(text[i])
		s.shape.WriteByte(text[i])
		if strings.IndexByte(globSyntax, text[i]) >= 0 {
			s.live(text[i : i+1])
		} else {
			s.pending.WriteByte(text[i])
		}
	}
}

func (s *speller) word() word {
	if !s.hasVariable && !globShape.MatchString(s.shape.String()) {
		return word{known: true, value: s.value.String(), text: quote(s.value.String())}
	}
	s.live("")
	return word{text: s.text.String()}
}

func (c *checker) words(nodes []*syntax.Word) ([]word, error) {
	words := make([]word, len(nodes))
	for i, node := range nodes {
		var err error
		if words[i], err = c.word(node); err != nil {
			return nil, err
		}
	}
	return words, nil
}

func (c *checker) word(node *syntax.Word) (word, error) {
	var s speller
	for i, part := range node.Parts {
		if literal, ok := part.(*syntax.Lit); ok && i == 0 && strings.HasPrefix(literal.Value+"/", "~/") {
			s.variable(`"${HOME}"`)
			s.unquoted(literal.Value[1:])
		} else if err := c.part(&s, part, false); err != nil {
			return word{}, err
		}
	}
	switch shape := s.shape.String(); {
	case strings.HasPrefix(shape, "~"):
		return word{}, c.refuse("the tilde expansion", node)
	// Bash reads the outcome of {Z..a} again, and it holds a backtick.
	case braceShape.MatchString(shape):
		return word{}, c.refuse("the brace expansion", node)
	}
	return s.word(), nil
}

var doubleQuoteEscapes = strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\$`, `$`, "\\`", "`")

func (c *checker) part(s *speller, part syntax.WordPart, inQuotes bool) error {
	switch part := part.(type) {
	case *syntax.Lit:
		if inQuotes {
			s.quoted(doubleQuoteEscapes.Replace(part.Value))
		} else {
			s.unquoted(part.Value)
		}
	case *syntax.SglQuoted:
		if part.Dollar {
			return c.refuse("the quoting", part)
		}
		s.quoted(part.Value)
	case *syntax.DblQuoted:
		if part.Dollar {
			return c.refuse("the quoting", part)
		}
		s.quoted("")
		for _, inner := range part.Parts {
			if err := c.part(s, inner, true); err != nil {
				return err
			}
		}
	case *syntax.ParamExp:
		names := plainVariable.FindStringSubmatch(c.text(part))
		if names == nil {
			return c.refuse("the parameter expansion", part)
		}
		text := "${" + names[1] + names[2] + "}"
		if inQuotes {
			text = `"` + text + `"`
		}
		s.variable(text)
	case *syntax.CmdSubst:
		return c.refuse("the command substitution", part)
	case *syntax.ProcSubst:
		return c.refuse("the process substitution", part)
	default:
		return c.refuse("the expansion", part)
	}
	return nil
}
