// Package schema checks JSON against a JSON Schema that is itself untrusted.
package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/airlock/airlock/abi"
)

// Bounds on a schema, and on one check.
const (
	maxSize  = 64 << 10
	maxDepth = 128
	maxWork  = 20_000_000
)

// A Schema is ready to check values.
type Schema struct {
	root     any
	resolved *jsonschema.Resolved
}

// Compile accepts drafts 7 and 2020-12, with references only within the schema.
func Compile(encoded json.RawMessage) (_ *Schema, err error) {
	if len(encoded) > maxSize {
		return nil, fmt.Errorf("it has %s, and the most is %s", abi.Size(len(encoded)), abi.Size(maxSize))
	}
	defer recoverInto(&err)
	s := &Schema{}
	var parsed jsonschema.Schema
	if err := abi.Decode(encoded, &s.root); err != nil {
		return nil, err
	}
	if err := s.checkShape(s.root, 0); err != nil {
		return nil, err
	}
	// Of a repeated key, a map keeps the last and a struct merges all. Encoded anew, there is one reading.
	encoded, _ = json.Marshal(s.root)
	if err := json.Unmarshal(encoded, &parsed); err != nil {
		return nil, fmt.Errorf("%.300s", err.Error())
	}
	if s.resolved, err = parsed.Resolve(nil); err != nil {
		return nil, fmt.Errorf("%.300s", err.Error())
	}
	return s, nil
}

// Check holds one value against a schema, for a caller with no fuel to pay. Its error is that of a bad schema.
func Check(schema, value json.RawMessage) (problem string, err error) {
	compiled, err := Compile(schema)
	if err != nil {
		return "", err
	}
	return compiled.Check(value, func(int64) error { return nil })
}

// Check returns what is wrong with a value, or nothing. It first tells pay how
// much work that is, and returns its error.
func (s *Schema) Check(encoded json.RawMessage, pay func(work int64) error) (problem string, err error) {
	var value any
	if err := json.Unmarshal(encoded, &value); err != nil {
		return "it is not valid JSON", nil
	}
	e := estimate{schema: s}
	bounded := e.visit(s.root, measure(value), 0)
	if err := pay(min(e.work, maxWork) + int64(len(encoded))); err != nil {
		return "", err
	}
	if !bounded {
		return "checking it against the schema would take too long, or go too deep", nil
	}
	if err := s.validate(value); err != nil {
		return fmt.Sprintf("%.600s", stages.ReplaceAllString(err.Error(), "$1")), nil
	}
	return "", nil
}

// stages matches the validator's account of its way down, of which the last step says it all.
var stages = regexp.MustCompile(`^(?:validating root: |validating (\S+: ))+`)

func (s *Schema) validate(value any) (err error) {
	defer recoverInto(&err)
	return s.resolved.Validate(value)
}

func recoverInto(err *error) {
	if recover() != nil {
		*err = errors.New("the schema is malformed")
	}
}
