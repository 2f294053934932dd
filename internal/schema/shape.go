package schema

import (
	"errors"
	"fmt"
	"net/url"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"
)

// The keywords under which a schema holds other schemas: one or a list, or one for each name.
var (
	samePlace = []string{"allOf", "anyOf", "oneOf", "not", "if", "then", "else"}
	onItems   = []string{"items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"}
	onFields  = []string{"additionalProperties", "unevaluatedProperties", "propertyNames"}

	namedSamePlace = []string{"dependentSchemas", "dependencies"}
	named          = slices.Concat(namedSamePlace, []string{"properties", "patternProperties", "$defs", "definitions"})
	direct         = slices.Concat(samePlace, onItems, onFields, []string{"contentSchema"})
	keywords       = slices.Concat(named, direct, []string{"$ref", "$id", "$dynamicRef", "pattern"})
)

const maxPatternSteps = 2000

// checkShape refuses whatever would make a schema mean something other than
// what the estimate of its work takes it to mean.
func (s *Schema) checkShape(node any, depth int) error {
	if depth > maxDepth {
		return fmt.Errorf("it is nested more than %d deep", maxDepth)
	}
	var below []any
	switch node := node.(type) {
	case []any:
		below = node
	case map[string]any:
		for key, value := range node {
			if err := s.checkKeyword(key, value, depth); err != nil {
				return err
			}
			if slices.Contains(direct, key) {
				below = append(below, value)
			} else if slices.Contains(named, key) {
				below = append(below, valuesOf(value)...)
			}
		}
	}
	for _, child := range below {
		if err := s.checkShape(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (s *Schema) checkKeyword(key string, value any, depth int) error {
	text, _ := value.(string)
	switch {
	// encoding/json would take "AllOf" for "allOf".
	case !slices.Contains(keywords, key) && slices.ContainsFunc(keywords, func(k string) bool { return strings.EqualFold(k, key) }):
		return fmt.Errorf("the keyword %q is misspelt", key)
	case key == "$dynamicRef", key == "$id" && depth > 0:
		return fmt.Errorf("%s is not supported here", key)
	case key == "$ref" && s.follow(text) == nil:
		return fmt.Errorf("the reference %.80q is not a path within the schema, such as #/$defs/name", text)
	case key == "pattern" && patternSteps(text) > maxPatternSteps:
		return errors.New("a pattern is too large")
	case key == "patternProperties":
		patterns, _ := value.(map[string]any)
		for pattern := range patterns {
			if err := s.checkKeyword("pattern", pattern, depth); err != nil {
				return err
			}
		}
	}
	return nil
}

func patternSteps(pattern string) int64 {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return 0 // the validator names the fault
	}
	return steps(parsed)
}

func steps(re *syntax.Regexp) int64 {
	total := int64(1 + len(re.Rune)/2)
	for _, sub := range re.Sub {
		total += steps(sub)
	}
	return total * int64(max(re.Min, re.Max, 1))
}

// follow returns nil unless the reference leads, by way of keywords, to a schema.
func (s *Schema) follow(reference string) any {
	pointer, err := url.PathUnescape(reference)
	if err != nil || pointer != "#" && !strings.HasPrefix(pointer, "#/") {
		return nil
	}
	node, atName := s.root, false
	for _, step := range strings.Split(pointer, "/")[1:] {
		step = strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")
		switch parent := node.(type) {
		case map[string]any:
			if !atName && !slices.Contains(direct, step) && !slices.Contains(named, step) {
				return nil
			}
			node, atName = parent[step], !atName && slices.Contains(named, step)
		case []any:
			index, err := strconv.Atoi(step)
			if err != nil || index < 0 || index >= len(parent) {
				return nil
			}
			node = parent[index]
		default:
			return nil
		}
	}
	return node
}

func valuesOf(node any) (values []any) {
	byName, _ := node.(map[string]any)
	for _, value := range byName {
		values = append(values, value)
	}
	return values
}
