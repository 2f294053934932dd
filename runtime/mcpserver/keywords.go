package mcpserver

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

var (
	typeNames  = []string{"null", "boolean", "object", "array", "number", "integer", "string"}
	boundWords = []string{"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"}
	countWords = []string{"minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"}
)

// annotationsIn tells in words of the rules that a model should know, and that are not copied.
func annotationsIn(from object) object {
	to := object{}
	if title, has := from["title"].(string); has {
		to["title"] = clip(title, maxDescription)
	}
	description, _ := from["description"].(string)
	for _, keyword := range []string{"pattern", "format", "multipleOf", "prefixItems"} {
		if rule, has := from[keyword]; has {
			encoded, _ := json.Marshal(rule)
			description = fmt.Sprintf("%s (%s: %s)", description, keyword, encoded)
		}
	}
	if description != "" {
		to["description"] = clip(strings.TrimSpace(description), maxDescription)
	}
	if value, has := from["default"]; has {
		to["default"] = value
	}
	return to
}

func copyAssertions(to, from object) {
	for keyword, value := range from {
		number, isNumber := value.(float64)
		list, _ := value.([]any)
		name, _ := value.(string)
		switch {
		case keyword == "const", keyword == "enum" && len(list) > 0, keyword == "uniqueItems" && value == true,
			keyword == "type" && slices.Contains(typeNames, name),
			isNumber && slices.Contains(boundWords, keyword), isNumber && number >= 0 && slices.Contains(countWords, keyword):
			to[keyword] = value
		case keyword == "type", keyword == "required":
			var names []string
			for _, item := range list {
				if name, isText := item.(string); isText && (keyword == "required" || slices.Contains(typeNames, name)) {
					names = append(names, name)
				}
			}
			if slices.Sort(names); names != nil {
				to[keyword] = slices.Compact(names)
			}
		}
	}
}
