package mcpserver

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

type copier struct {
	root     any
	isDraft7 bool
	// The target of each reference goes to defs, wherever it stood.
	found       []*definition
	byReference map[string]*definition
	defs        object
	nodes       int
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
func (c *copier) copy(node any, in *definition, atTop bool) object {
	in.nodes, c.nodes = in.nodes+1, c.nodes+1
	if c.nodes > maxSchemaNodes {
		return nil
	}
	if node == false {
		return object{"not": object{}}
	}
	from, _ := node.(object)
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
			list = append(list, c.copy(member, in, atTop))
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
	c.copyMembers(to, from, in)
	return to
}

func (c *copier) copyMembers(to, from object, in *definition) {
	if properties, has := from["properties"].(object); has {
		copied := object{}
		for _, name := range slices.Sorted(maps.Keys(properties)) {
			copied[name] = c.copy(properties[name], in, false)
		}
		to["properties"] = copied
	}
	// These two are about whatever another keyword leaves over, and that one is not copied.
	if others := from["additionalProperties"]; others != nil && from["patternProperties"] == nil {
		if to["additionalProperties"] = others; others != true && others != false {
			to["additionalProperties"] = c.copy(others, in, false)
		}
	}
	if items, isOne := from["items"].(object); isOne && from["prefixItems"] == nil {
		to["items"] = c.copy(items, in, false)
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
