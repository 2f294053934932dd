package markdown

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/airlock/airlock/abi"
)

func (d *Definition) set(f field) (err error) {
	if f.key == keyUnclear {
		return errors.New("it is not clear whether this allows tools or takes them away: write tools or disallowedTools")
	}
	if f.key != keyUnknown && fold(f.name) != fold(string(f.key)) {
		d.warnf("line %d: %.40s is read as %s", f.line, f.name, f.key)
	}
	switch f.key {
	case keyName:
		d.Manifest.Name = f.word()
	case keyDescription:
		d.Manifest.Description = f.prose()
	case keyVersion:
		d.Manifest.Version = f.word()
	case keyModel:
		if d.Model = strings.ToLower(f.word()); d.Model == "inherit" {
			d.Model = ""
		}
	case keyTools:
		return d.allow(f)
	case keyDisallowed:
		return d.disallow(f)
	case keyPassOn:
		d.Manifest.PassOn, _, err = f.toolList()
	case keyMaxTurns:
		if d.MaxTurns, err = strconv.Atoi(f.word()); err != nil || d.MaxTurns < 1 {
			return fmt.Errorf("%.40q is not a whole number above 0", f.word())
		}
	case keyLimits:
		return f.limits(&d.Manifest.Limits)
	case keyInputSchema:
		d.Manifest.InputSchema, err = f.object()
	case keyOutputSchema:
		d.Manifest.OutputSchema, err = f.object()
	case keyHooks, keyMCPServers, keyPermissionMode:
		d.warnf("line %d: %s takes no effect: only you can give an agent authority", f.line, f.key)
	case keyUnknown:
		d.warnf("line %d: %.40s is not known, and takes no effect", f.line, f.name)
	case keyColor:
	}
	return err
}

func (f field) word() string {
	if node, err := f.yaml(); err == nil && node.Kind == yaml.ScalarNode && node.Tag != "!!null" {
		return strings.TrimSpace(node.Value)
	}
	return strings.Trim(strings.TrimSpace(strings.Join(f.value, " ")), `"'“”`)
}

// prose leaves an unquoted text to no rule of YAML's, under which a colon is an
// error and " #" starts a comment.
func (f field) prose() string {
	lines := f.value
	for len(lines) > 1 && (lines[len(lines)-1] == "" || lines[len(lines)-1][0] == '#') {
		lines = lines[:len(lines)-1]
	}
	whole := strings.TrimSpace(strings.Join(lines, "\n"))
	if whole != "" && strings.ContainsAny(whole[:1], `"'|>`) {
		if node, err := f.yaml(); err == nil && node.Kind == yaml.ScalarNode && allIndented(lines) {
			return strings.TrimSpace(node.Value)
		}
	}
	var text strings.Builder
	for i, line := range lines {
		trimmed := strings.TrimSpace(line)
		switch {
		case i == 0 && blockHeader.MatchString(trimmed):
			continue
		case trimmed != line && i > 0 && lines[i-1] != "":
			text.WriteByte(' ')
		case trimmed == line:
			text.WriteByte('\n')
		}
		text.WriteString(trimmed)
	}
	return unquoted(strings.TrimSpace(text.String()))
}

var blockHeader = regexp.MustCompile(`^[|>][+-]?$`)

// allIndented is false where YAML would take a line of the text for another key, and drop it.
func allIndented(lines []string) bool {
	for _, line := range lines[1:] {
		if match := keyLine.FindStringSubmatch(line); match != nil && match[1] == "" {
			return false
		}
	}
	return true
}

func unquoted(text string) string {
	if len(text) > 1 && text[0] == text[len(text)-1] && (text[0] == '"' || text[0] == '\'') {
		return text[1 : len(text)-1]
	}
	return text
}

func (f field) object() (json.RawMessage, error) {
	object, err := f.mapping()
	if err != nil {
		return nil, err
	}
	return json.Marshal(object)
}

func (f field) limits(limits *abi.Limits) error {
	given, err := f.mapping()
	if err != nil {
		return err
	}
	*limits, err = abi.LimitsFrom(given)
	return err
}
