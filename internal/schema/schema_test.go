package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
)

func check(t *testing.T, schema, value string) (problem string, work int64) {
	t.Helper()
	compiled, err := Compile(json.RawMessage(schema))
	if err != nil {
		t.Fatalf("%.80s: %v", schema, err)
	}
	problem, _ = compiled.Check(json.RawMessage(value), func(w int64) error { work = w; return nil })
	return problem, work
}

func TestValuesAreChecked(t *testing.T) {
	const tree = `{"$schema":"http://json-schema.org/draft-07/schema#","$ref":"#/definitions/node","definitions":{"node":{"type":"object",
		"required":["name"],"properties":{"name":{"type":"string","pattern":"^[a-z]+$"},"$id":{},"kids":{"items":{"$ref":"#/definitions/node"}}}}}}`
	for value, mention := range map[string]string{
		`{"name":"a","kids":[{"name":"b","kids":[]}]}`: "",
		`{"name":"a","kids":[{}]}`:                     `missing properties: ["name"]`,
		`{"name":"A"}`:                                 "/properties/name: pattern",
		`[`:                                            "not valid JSON",
	} {
		if problem, _ := check(t, tree, value); (problem == "") != (mention == "") || !strings.Contains(problem, mention) {
			t.Errorf("%s: got %q, want %q", value, problem, mention)
		}
	}
}

func TestALargeResultIsWithinTheBound(t *testing.T) {
	const schema = `{"properties":{"rows":{"items":{"type":"object","required":["a"],"properties":{"a":{"enum":["x","y"]},"b":{"type":"string"}}}}}}`
	rows := func(n int) string {
		return `{"rows":[` + strings.Repeat(`{"a":"x","b":"some words of text"},`, n) + `{"a":"y"}]}`
	}
	_, small := check(t, schema, rows(700))
	if problem, large := check(t, schema, rows(7000)); problem != "" || large > 11*small {
		t.Errorf("got %q, with work %d against %d for a tenth", problem, large, small)
	}
}

func TestASchemaCannotHoldUpTheHost(t *testing.T) {
	var doubling []string
	for i := range 50 {
		doubling = append(doubling, fmt.Sprintf(`"d%d":{"allOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]}`, i, i+1))
	}
	for schema, value := range map[string]string{
		`{"$ref":"#"}`:                     `1`,
		`{"anyOf":[{"not":{"$ref":"#"}}]}`: `1`,
		`{"$ref":"#/$defs/d0","$defs":{` + strings.Join(doubling, ",") + `,"d50":{}}}`: `1`,
		`{"items":{"allOf":[{"$ref":"#"},{"$ref":"#"}]}}`:                              strings.Repeat("[", 40) + strings.Repeat("]", 40),
		`{"pattern":"(a|b){300}c"}`:                                                    `"` + strings.Repeat("a", 200_000) + `"`,
	} {
		if problem, _ := check(t, schema, value); !strings.Contains(problem, "too long") {
			t.Errorf("%.60s: got %q", schema, problem)
		}
	}
}

func TestWhatTheEstimateCannotFollowIsRefused(t *testing.T) {
	for schema, mention := range map[string]string{
		`{"$ref":"https://example.com/s.json"}`:                          "not a path within",
		`{"$ref":"#anchor"}`:                                             "not a path within",
		`{"$ref":"#/default","default":{"$ref":"#"}}`:                    "not a path within",
		`{"items":{"$dynamicRef":"#a"}}`:                                 "$dynamicRef",
		`{"items":{"$id":"other"}}`:                                      "$id",
		`{"ALLOF":[{"$ref":"#"}]}`:                                       "misspelt",
		`{"pattern":"((a{50}){20}){1}(b{999}c{999})"}`:                   "too large",
		`{"pattern":"("}`:                                                "pattern",
		`{"type":5}`:                                                     "type",
		strings.Repeat(`{"not":`, 200) + "{}" + strings.Repeat("}", 200): "deep",
		`{"title":"` + strings.Repeat("x", maxSize) + `"}`:               "64KiB",
	} {
		if _, err := Compile(json.RawMessage(schema)); err == nil || !strings.Contains(err.Error(), mention) {
			t.Errorf("%.60s: got %v, want %q", schema, err, mention)
		}
	}
}

func TestWorkIsPaidForFirst(t *testing.T) {
	compiled, _ := Compile(json.RawMessage(`{"type":"string"}`))
	broke := errors.New("no fuel")
	if problem, err := compiled.Check(json.RawMessage(`1`), func(int64) error { return broke }); problem != "" || !errors.Is(err, broke) {
		t.Errorf("got %q and %v", problem, err)
	}
}

func TestARepeatedKeyHidesNothingFromTheEstimate(t *testing.T) {
	if problem, _ := check(t, `{"properties":{"x":{"$ref":"#/properties/x"}},"properties":{}}`, `{"x":1}`); problem != "" {
		t.Errorf("got %q", problem)
	}
}
