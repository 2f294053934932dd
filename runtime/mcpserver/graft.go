package mcpserver

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/airlock/airlock/runtime"
)

type object = map[string]any

// Clients compile every tool's schema when they list, and many copy a reference's target to each use.
const (
	maxSchemaNodes = 4000
	maxSchemaDepth = 32
)

var (
	typeNames  = []string{"null", "boolean", "object", "array", "number", "integer", "string"}
	boundWords = []string{"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum"}
	countWords = []string{"minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"}
	plainName  = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]{0,63}$`)
)

// graft puts an agent's own schema under a property of a tool's.
//
// One schema that a client cannot compile can fail its whole list, and validators
// disagree about patterns, formats and drafts. So the copy has only keywords on
// which they agree, and accepts all that the original does. The runtime enforces the original.
func graft(tool object, property string, own json.RawMessage) error {
	if _, err := runtime.CheckSchema(own, json.RawMessage("null")); err != nil {
		return err
	}
	c := copier{byReference: map[string]*definition{}, defs: object{}}
	_ = json.Unmarshal(own, &c.root)
	root, _ := c.root.(object)
	draft, _ := root["$schema"].(string)
	c.isDraft7 = strings.Contains(draft, "draft-07")

	top := &definition{uses: 1}
	copied := c.copy(c.root, top, true, 0)
	for i := 0; i < len(c.found); i++ {
		c.defs[c.found[i].name] = c.copy(c.found[i].source, c.found[i], true, 0)
	}
	weight := 0
	for _, d := range append(c.found, top) {
		if weight += d.uses * d.nodes; d.loops() {
			return errors.New("its references go round in a circle")
		}
	}
	if c.tooLarge || weight > maxSchemaNodes {
		return fmt.Errorf("it has more than %d parts, or is nested more than %d deep", maxSchemaNodes, maxSchemaDepth)
	}
	if tool["properties"].(object)[property] = copied; len(c.defs) > 0 {
		tool["$defs"] = c.defs
	}
	return nil
}

type copier struct {
	root     any
	isDraft7 bool
	// The target of each reference goes to defs, wherever it stood.
	found       []*definition
	byReference map[string]*definition
	defs        object

	nodes    int
	tooLarge bool
}

type definition struct {
	name        string
	source      any
	uses, nodes int
	// alike are those that it applies to the very same value.
	alike            []*definition
	entered, cleared bool
}

func (d *definition) loops() bool {
	if !d.entered {
		d.entered = true
		d.cleared = !slices.ContainsFunc(d.alike, (*definition).loops)
	}
	return !d.cleared
}

// copy copies a part of a definition. atTop says that the part applies to the same value as the whole.
func (c *copier) copy(node any, in *definition, atTop bool, depth int) object {
	in.nodes, c.nodes = in.nodes+1, c.nodes+1
	if c.tooLarge = c.tooLarge || depth > maxSchemaDepth || c.nodes > maxSchemaNodes; c.tooLarge {
		return nil
	}
	if node == false {
		return object{"not": object{}}
	}
	from, _ := node.(object)
	c.tooLarge = deeperThan([]any{from["const"], from["enum"], from["default"]}, maxSchemaDepth)
	to := annotationsIn(from)
	if reference, refers := from["$ref"].(string); refers {
		target := c.define(reference)
		if target.uses++; atTop {
			in.alike = append(in.alike, target)
		}
		if to["$ref"] = "#/$defs/" + target.name; c.isDraft7 {
			return to
		}
	}
	copyAssertions(to, from)
	copyAll := func(keyword string) (list []any) {
		members, _ := from[keyword].([]any)
		for _, member := range members {
			list = append(list, c.copy(member, in, atTop, depth+1))
		}
		return list
	}
	all := copyAll("allOf")
	// Two loosened members of a oneOf could both match.
	for _, choice := range [][]any{copyAll("anyOf"), copyAll("oneOf")} {
		if choice != nil && to["anyOf"] == nil {
			to["anyOf"] = choice
		} else if choice != nil {
			all = append(all, object{"anyOf": choice})
		}
	}
	if all != nil {
		to["allOf"] = all
	}
	c.copyMembers(to, from, in, depth+1)
	return to
}

// deeperThan is for the values that are copied whole.
func deeperThan(value any, most int) bool {
	members, _ := value.([]any)
	if fields, isObject := value.(object); isObject {
		members = slices.Collect(maps.Values(fields))
	}
	return most < 0 || slices.ContainsFunc(members, func(member any) bool { return deeperThan(member, most-1) })
}

func (c *copier) copyMembers(to, from object, in *definition, depth int) {
	if properties, has := from["properties"].(object); has {
		copied := object{}
		for _, name := range slices.Sorted(maps.Keys(properties)) {
			copied[name] = c.copy(properties[name], in, false, depth)
		}
		to["properties"] = copied
	}
	// These two are about whatever another keyword leaves over, and that one is not copied.
	if others := from["additionalProperties"]; others != nil && from["patternProperties"] == nil {
		if to["additionalProperties"] = others; others != true && others != false {
			to["additionalProperties"] = c.copy(others, in, false, depth)
		}
	}
	if items, isOne := from["items"].(object); isOne && from["prefixItems"] == nil {
		to["items"] = c.copy(items, in, false, depth)
	} else if from["type"] == "array" {
		to["items"] = object{} // Some clients refuse an array without it.
	}
}

func (c *copier) define(reference string) *definition {
	pointer, _ := url.PathUnescape(reference)
	if known := c.byReference[pointer]; known != nil {
		return known
	}
	d := &definition{source: c.root}
	for _, step := range strings.Split(pointer, "/")[1:] {
		d.name = strings.NewReplacer("~1", "/", "~0", "~").Replace(step)
		// The runtime has checked that the path leads somewhere.
		if list, isList := d.source.([]any); isList {
			index, _ := strconv.Atoi(d.name)
			d.source = list[index]
		} else {
			d.source = d.source.(object)[d.name]
		}
	}
	// JavaScript finds "constructor" and its like in every object, so each name ends in a number.
	if !plainName.MatchString(d.name) {
		d.name = "part"
	}
	d.name += fmt.Sprint("_", len(c.found)+1)
	c.byReference[pointer], c.found = d, append(c.found, d)
	return d
}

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
