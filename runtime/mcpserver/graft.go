package mcpserver

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/schema"
)

type object = map[string]any

// Clients compile every tool's schema when they list, and many copy a reference's
// target to each use. Some read no JSON that is nested more than 64 deep.
const (
	maxSchemaNodes   = 4000
	maxSchemaBytes   = 128 << 10
	maxSchemaNesting = 48
)

var plainName = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]{0,63}$`)

// graft puts an agent's own schema under a property of a tool's.
//
// One schema that a client cannot compile can fail its whole list, and validators
// disagree about patterns, formats and drafts. So the copy has only keywords on
// which they agree, and accepts all that the original does. The runtime enforces the original.
func graft(tool object, property string, own json.RawMessage) error {
	if _, err := schema.Check(own, json.RawMessage("null")); err != nil {
		return err
	}
	c := copier{byReference: map[string]*definition{}, defs: object{}}
	_ = json.Unmarshal(own, &c.root)
	root, _ := c.root.(object)
	draft, _ := root["$schema"].(string)
	c.isDraft7 = strings.Contains(draft, "draft-07")

	top := &definition{uses: 1}
	copied := c.copy(c.root, top, true)
	// Copying one definition can find more.
	for len(c.defs) < len(c.found) {
		next := c.found[len(c.defs)]
		c.defs[next.name] = c.copy(next.source, next, true)
	}
	weight := 0
	for _, d := range append(c.found, top) {
		if weight += d.uses * d.nodes; d.loops() {
			return errors.New("its references go round in a circle")
		}
	}
	whole := []any{copied, c.defs}
	if weight > maxSchemaNodes || nestsDeeper(whole, maxSchemaNesting) {
		return fmt.Errorf("it has more than %d parts, or is nested more than %d deep", maxSchemaNodes, maxSchemaNesting)
	}
	if encoded, _ := json.Marshal(whole); len(encoded) > maxSchemaBytes {
		return fmt.Errorf("with its references it has more than %s", abi.Size(maxSchemaBytes))
	}
	if tool["properties"].(object)[property] = copied; len(c.defs) > 0 {
		tool["$defs"] = c.defs
	}
	return nil
}

func nestsDeeper(value any, most int) bool {
	members, _ := value.([]any)
	if fields, isObject := value.(object); isObject {
		members = slices.Collect(maps.Values(fields))
	}
	return most < 0 || slices.ContainsFunc(members, func(member any) bool { return nestsDeeper(member, most-1) })
}
