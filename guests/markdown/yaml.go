package markdown

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const mergeTag = "!!merge"

// readPairs returns the keys and values of a mapping in turn, or nil for any other text.
//
// The library decodes nothing larger than a scalar for us. It compares each key
// of a mapping with each other, and would take gigabytes to report the repeats.
func readPairs(text string) []*yaml.Node {
	var document yaml.Node
	if yaml.Unmarshal([]byte(text), &document) != nil || len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode {
		return nil
	}
	return document.Content[0].Content
}

// findLostRestriction refuses front matter in which YAML sees a restriction that is not among the fields.
func findLostRestriction(lines []string, fields []field) error {
	found := map[key]int{}
	for _, f := range fields {
		found[f.key]++
	}
	for pair := range slices.Chunk(readPairs(strings.Join(lines, "\n")), 2) {
		name := pair[0]
		if name.Alias != nil {
			name = name.Alias
		}
		k := classify(name.Value)
		if found[k]--; name.Tag == mergeTag || found[k] < 0 && k.restricts() && k != keyUnclear {
			return fmt.Errorf("%.40q must be of the plain form key: value, at the start of a line", name.Value)
		}
	}
	return nil
}

// yaml reads the value as its author would have had YAML read it.
func (f field) yaml() (*yaml.Node, error) {
	pairs := readPairs("value: " + strings.Join(f.value, "\n") + "\n")
	if pairs == nil {
		return nil, errors.New("it is not valid YAML")
	}
	return pairs[1], nil
}

func (f field) mapping() (map[string]any, error) {
	node, err := f.yaml()
	if err != nil {
		return nil, err
	}
	if node.Kind != yaml.MappingNode {
		return nil, errors.New("it must be a mapping of names to values")
	}
	return decodeMapping(node)
}

func decodeMapping(node *yaml.Node) (_ map[string]any, err error) {
	object := map[string]any{}
	for pair := range slices.Chunk(node.Content, 2) {
		name := pair[0].Value
		if pair[0].Kind != yaml.ScalarNode || pair[0].Tag == mergeTag {
			return nil, errors.New("each key must be a plain name")
		}
		if _, repeated := object[name]; repeated {
			return nil, fmt.Errorf("%.40q is there twice", name)
		}
		if object[name], err = decode(pair[1]); err != nil {
			return nil, err
		}
	}
	return object, nil
}

func decode(node *yaml.Node) (value any, err error) {
	switch node.Kind {
	case yaml.AliasNode:
		return nil, errors.New("YAML's aliases are not supported")
	case yaml.MappingNode:
		return decodeMapping(node)
	case yaml.SequenceNode:
		items := make([]any, len(node.Content))
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = decode(node.Content[i])
		}
		return items, err
	default:
		err = node.Decode(&value)
		return value, err
	}
}
