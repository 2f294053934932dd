package schema

import "slices"

// The validator cannot be interrupted, and a small schema can make it run for
// ever: by referring to itself, or by doubling its work at each reference. So
// its work is first bounded from above, by a walk that can stop.
type estimate struct {
	schema *Schema
	work   int64
}

// A sized value knows the size of each of its parts.
type sized struct {
	bytes  int64
	text   bool
	items  []*sized
	fields map[string]*sized
}

func measure(value any) *sized {
	s := &sized{bytes: 8}
	switch value := value.(type) {
	case string:
		s.bytes, s.text = s.bytes+int64(len(value)), true
	case []any:
		for _, item := range value {
			s.items = append(s.items, measure(item))
			s.bytes += s.items[len(s.items)-1].bytes
		}
	case map[string]any:
		s.fields = make(map[string]*sized, len(value))
		for name, field := range value {
			s.fields[name] = measure(field)
			s.bytes += s.fields[name].bytes + int64(len(name))
		}
	}
	return s
}

// visit reports whether applying a schema, or each of a list, stays within the bounds.
func (e *estimate) visit(schema any, value *sized, depth int) bool {
	// Any failure prints the value, and each level above wraps that text.
	if e.work += 64 + value.bytes*int64(1+depth/8); e.work > maxWork || depth > maxDepth {
		return false
	}
	if list, isList := schema.([]any); isList {
		return !slices.ContainsFunc(list, func(s any) bool { return !e.visit(s, value, depth) })
	}
	node, _ := schema.(map[string]any)
	for key, argument := range node {
		if !e.keyword(key, argument, value, depth+1) {
			return false
		}
	}
	return e.work <= maxWork
}

func (e *estimate) keyword(key string, argument any, value *sized, depth int) bool {
	text, _ := argument.(string)
	switch {
	case key == "$ref":
		return e.visit(e.schema.follow(text), value, depth)
	case key == "pattern" && value.text:
		e.work += patternSteps(text)*value.bytes/4 + 16*int64(len(text))
	case key == "uniqueItems":
		e.work += 8 * value.bytes
	case slices.Contains(samePlace, key):
		return e.visit(argument, value, depth)
	case slices.Contains(namedSamePlace, key):
		return e.visit(valuesOf(argument), value, depth)
	case slices.Contains(onItems, key):
		return !slices.ContainsFunc(value.items, func(item *sized) bool { return !e.visit(argument, item, depth) })
	case key == "properties" || key == "patternProperties" || slices.Contains(onFields, key):
		return e.fields(key, argument, value, depth)
	case key == "enum" || key == "const" || key == "required" || key == "dependentRequired":
		e.work += measure(argument).bytes
	}
	return true
}

func (e *estimate) fields(key string, argument any, value *sized, depth int) bool {
	byName, _ := argument.(map[string]any)
	e.work += 8 * int64(len(byName))
	for name, field := range value.fields {
		schema := argument
		switch key {
		case "properties":
			schema = byName[name]
		case "patternProperties":
			schema = valuesOf(argument)
			e.work += int64(len(byName)*(len(name)+1)) * maxPatternSteps / 4
		case "propertyNames":
			field = measure(name)
		}
		if !e.visit(schema, field, depth) {
			return false
		}
	}
	return true
}
