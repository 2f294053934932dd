package markdown

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

var remark = regexp.MustCompile(`(^|\s)#.*`)

// toolList reads a string, a list, or a mapping of names to true and false. It
// refuses what it cannot read in full, since the rest may be a restriction.
func (f field) toolList() (listed, switchedOff []string, _ error) {
	var texts []string
	node, err := f.yaml()
	switch {
	case err != nil || hasMarkup(node) || node.Kind == yaml.ScalarNode && node.Style == 0:
		for _, line := range f.value {
			texts = append(texts, remark.ReplaceAllString(line, ""))
		}
	case node.Kind == yaml.MappingNode:
		for pair := range slices.Chunk(node.Content, 2) {
			var on bool
			if pair[1].Kind != yaml.ScalarNode || pair[1].Decode(&on) != nil || pair[1].Tag == "!!null" {
				return nil, nil, fmt.Errorf("%.40q must be true or false", pair[0].Value)
			}
			if on {
				texts = append(texts, pair[0].Value)
			} else {
				switchedOff = append(switchedOff, splitTools(pair[0].Value)...)
			}
		}
	default:
		for _, item := range append([]*yaml.Node{node}, node.Content...) {
			if item != node && item.Kind != yaml.ScalarNode {
				return nil, nil, errors.New("each item must be a tool's name")
			}
			texts = append(texts, item.Value)
		}
	}
	// YAML splits [Agent(a, b)] at its comma, so the items are joined again.
	text := strings.Trim(strings.Join(texts, ", "), ", ")
	listed = append([]string{}, splitTools(text)...)
	bare := patterns.ReplaceAllString(text, "")
	if unclear.MatchString(bare) || len(listed) > 1 && slices.Contains(listed, everything) {
		return nil, nil, fmt.Errorf("%.60q is not a plain list of tools: name each one under tools, or under disallowedTools", text)
	}
	return listed, switchedOff, nil
}

// hasMarkup finds a tag or an anchor, in which YAML would hide a name: ["*", !Bash ].
func hasMarkup(node *yaml.Node) bool {
	return node.Style&yaml.TaggedStyle != 0 || node.Anchor != "" || slices.ContainsFunc(node.Content, hasMarkup)
}

var (
	patterns = regexp.MustCompile(`\(.*?\)`)
	// unclear finds a negation, a nested key, or a pattern in the wrong brackets.
	unclear = regexp.MustCompile(`(?i)(^|[\s,\["'])(not?|never|except|excluding|without|but|minus)[\s,]|!|(^|[\s,\["'])-\w|\w\s*[\[{]|\w:(\s|$)`)
)

// splitTools splits at commas and spaces outside parentheses.
func splitTools(text string) (tools []string) {
	if strings.EqualFold(strings.TrimSpace(text), "all tools") {
		return []string{everything}
	}
	var entries []string
	depth := 0
	for entry := range strings.FieldsFuncSeq(text, func(r rune) bool {
		switch r {
		case '(':
			depth++
		case ')':
			depth = max(depth-1, 0)
		}
		return depth == 0 && (unicode.IsSpace(r) || strings.ContainsRune(",;，、[]\"'“”`", r))
	}) {
		// Apart from its pattern, "Bash (git diff:*)" would ask for all of Bash.
		if entry[0] == '(' && len(entries) > 0 && !strings.Contains(entries[len(entries)-1], "(") {
			entries[len(entries)-1] += entry
		} else {
			entries = append(entries, entry)
		}
	}
	for _, entry := range entries {
		name, _, _ := strings.Cut(entry, "(")
		if proper := properNames[strings.ToLower(name)]; proper != "" {
			entry = proper + entry[len(name):]
		} else if strings.HasPrefix(entry, "mcp__") && entry != "mcp__*" {
			entry = strings.TrimSuffix(entry, "__*")
		}
		if entry != "-" && entry != "null" && entry != "~" && !strings.EqualFold(entry, "none") {
			tools = append(tools, entry)
		}
	}
	return tools
}
