package markdown

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/airlock/airlock/abi"
)

const maxFrontMatter = 64 << 10

// A field is one key of the front matter, with the lines that belong to it.
//
// Many published files are not valid YAML as a whole, and some that are would
// lose text to it. So the keys are found first, and each value is read alone.
type field struct {
	name string
	key  key
	line int
	// value is what follows the colon, on that line and those after it.
	value []string
}

var keyLine = regexp.MustCompile(`^(\s*)["']?([\pL_][\pL\d_-]*(?: [\pL\d_-]+){0,2})["']?\s*[:：](.*)$`)

// brokenKey is a list of tools that would pass for the rest of a description.
var brokenKey = regexp.MustCompile(`^[-*\s]*(?i:(?:(?:dis)?allowed.?)?tools)\s*[:=]?\s*[\["']?(?:Read|Grep|Glob|Write|Edit|Bash|Web|Agent|Task|mcp__)`)

// opensNest is the start of a block of text, or of a list or mapping that goes on in the next line.
var opensNest = regexp.MustCompile(`^[|>]|^[{[](.*[^]}])?$`)

func splitFrontMatter(text string) (fields []field, body string, err error) {
	number, size, opened := 0, 0, false
	var lines []string
	for line := range strings.Lines(text) {
		number, size = number+1, size+len(line)
		line = strings.TrimRight(line, " \t\n")
		switch {
		case !opened && line == "":
		case !opened && strings.TrimSpace(line) != "---":
			return nil, "", errors.New("it is not an agent: it must start with front matter between two lines of ---")
		case !opened:
			opened = true
		case line == "---":
			fields, err = findFields(lines, number-len(lines))
			return fields, text[size:], err
		case size > maxFrontMatter:
			return nil, "", fmt.Errorf("the front matter does not end within %s", abi.Size(maxFrontMatter))
		default:
			lines = append(lines, line)
		}
	}
	if !opened {
		return nil, "", errors.New("the file is empty")
	}
	return nil, "", errors.New("the front matter has no closing ---")
}

// findFields takes the lines of the front matter, and the number of the first.
func findFields(lines []string, first int) (fields []field, err error) {
	// Front matter may be indented as a whole.
	margin := ""
	for i, line := range lines {
		if text := strings.TrimLeft(line, " \t"); len(fields) == 0 {
			margin = strings.TrimSuffix(line, text)
		} else if !strings.HasPrefix(line, margin) && !isRemark(line) {
			margin = ""
		}
		if fields, err = addLine(fields, strings.TrimPrefix(line, margin), first+i); err != nil {
			return nil, fmt.Errorf("line %d: %w", first+i, err)
		}
	}
	return fields, findLostRestriction(lines, fields)
}

func isRemark(line string) bool {
	trimmed := strings.TrimSpace(line)
	return trimmed == "" || trimmed[0] == '#'
}

// asSeen leaves out of a line's key what cannot be seen, and makes each of its spaces a plain one.
func asSeen(line string) string {
	colon := max(strings.IndexAny(line, ":："), 0)
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.Is(unicode.Cf, r):
			return -1
		case unicode.IsSpace(r):
			return ' '
		}
		return r
	}, line[:colon]) + line[colon:]
}

func addLine(fields []field, line string, number int) ([]field, error) {
	var last *field
	if len(fields) > 0 {
		last = &fields[len(fields)-1]
	}
	if match := keyLine.FindStringSubmatch(asSeen(line)); match != nil {
		next := field{name: match[2], key: classify(match[2]), line: number, value: []string{match[3]}}
		if last == nil || last.endsAt(next, match[1] != "") {
			return append(fields, next), nil
		}
	}
	switch {
	case last == nil && isRemark(line):
	case last == nil, last.key == keyDescription && brokenKey.MatchString(line) && !blockHeader.MatchString(strings.TrimSpace(last.value[0])), last.key != keyDescription && !isRemark(line) && line == strings.TrimSpace(line) && !strings.ContainsAny(line[:1], "-]}"):
		// It may be a restriction that lost its colon.
		return nil, fmt.Errorf("%.60q is not of the form key: value", line)
	default:
		last.value = append(last.value, line)
	}
	return fields, nil
}

// endsAt decides whether a line that looks like a key is one. A restriction is
// taken for one wherever it can be, since as text it would restrict nothing.
func (f *field) endsAt(next field, indented bool) bool {
	first := strings.TrimSpace(f.value[0])
	switch {
	case indented:
		nests := first == "" && f.key != keyDescription || opensNest.MatchString(first)
		return next.key.restricts() && !nests
	case f.key != keyDescription:
		return true
	case next.key == keyUnknown:
		return !f.runsOn() && !readsAsProse(next.name)
	}
	return true
}

// runsOn reports whether a description has already gone on without indentation.
func (f *field) runsOn() bool {
	last := f.value[len(f.value)-1]
	return len(f.value) > 1 && (last == "" && len(f.value) > 2 || last != "" && last[0] != ' ' && last[0] != '\t') ||
		strings.HasSuffix(last, ":") || strings.Count(last, "<example>") > strings.Count(last, "</example>")
}

func readsAsProse(name string) bool {
	return name == "user" || name == "assistant" || name[:1] != strings.ToLower(name[:1]) || strings.Contains(name, " ")
}
