package mcpserver

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	bounded "github.com/airlock/airlock/internal/schema"
)

func grafted(own string) (json.RawMessage, error) {
	tool := object{"type": "object", "properties": object{}}
	err := graft(tool, "input", json.RawMessage(own))
	encoded, _ := json.Marshal(tool)
	return encoded, err
}

func fits(t *testing.T, schema json.RawMessage, value string) bool {
	t.Helper()
	problem, err := bounded.Check(schema, json.RawMessage(value))
	if err != nil {
		t.Fatalf("%s: %v", schema, err)
	}
	return problem == ""
}

func TestReferencesStillWork(t *testing.T) {
	for _, test := range []struct{ own, good, bad string }{
		{`{"properties":{"next":{"$ref":"#"},"n":{"type":"integer"}}}`, `{"next":{"next":{"n":1}}}`, `{"next":{"next":{"n":"x"}}}`},
		{`{"$id":"urn:x","$ref":"#/definitions/a~1b%20c","definitions":{"a/b c":{"type":"string"}}}`, `"x"`, `1`},
		{`{"properties":{"a":{"oneOf":[{"const":1},{"const":2}]},"b":{"$ref":"#/properties/a/oneOf/1"}}}`, `{"a":1,"b":2}`, `{"b":1}`},
		{`{"properties":{"$ref":{"const":{"$ref":"#"}}}}`, `{"$ref":{"$ref":"#"}}`, `{"$ref":1}`},
		{`{"$schema":"http://json-schema.org/draft-07/schema#","$ref":"#/definitions/a","maximum":1,"definitions":{"a":{"type":"number"}}}`, `5`, `"x"`},
	} {
		schema, err := grafted(test.own)
		if err != nil || !fits(t, schema, `{"input":`+test.good+`}`) || fits(t, schema, `{"input":`+test.bad+`}`) {
			t.Errorf("%s became %s (%v)", test.own, schema, err)
		}
	}
}

func TestWhatClientsChokeOnIsLeftOut(t *testing.T) {
	wide := `{"properties":{` + repeated(`"p%d":{"type":"string"}`, 200) + `}}`
	deep := strings.Repeat("[", 1000) + strings.Repeat("]", 1000)
	for _, own := range []string{
		`{"$ref":"#"}`, `{"items":{"$ref":"#/$defs/a"},"$defs":{"a":{"anyOf":[{"$ref":"#/$defs/b"}]},"b":{"$ref":"#/$defs/a"}}}`,
		`{"$ref":"#/$defs/none"}`, `{"type":7}`, `[`, strings.Repeat(`{"items":`, 50) + `{}` + strings.Repeat(`}`, 50),
		`{"default":` + strings.Repeat("[", 9990) + strings.Repeat("]", 9990) + `}`,
		`{"allOf":[{"$ref":"#/items"},{"$ref":"#/items/items"}],"items":{"items":{"const":"` + strings.Repeat("x", 60_000) + `"}}}`,
		`{"properties":{` + repeated(`"p%d":{"$ref":"#/$defs/wide"}`, 200) + `},"$defs":{"wide":` + wide + `}}`,
		`{"default":` + deep + `}`, `{"const":{"a":` + deep + `}}`, `{"enum":[` + deep + `]}`,
	} {
		if schema, err := grafted(own); err == nil || string(schema) != `{"properties":{},"type":"object"}` {
			t.Errorf("%.80s became %.80s", own, schema)
		}
	}
	schema, err := grafted(`{"type":"text","enum":[],"pattern":"(?i)^a\\z","x-mcp-header":"\n","nullable":true,"minLength":-1}`)
	if want := `{"properties":{"input":{"description":"(pattern: \"(?i)^a\\\\z\")"}},"type":"object"}`; err != nil || string(schema) != want {
		t.Errorf("got %s (%v)", schema, err)
	}
}

func repeated(format string, count int) string {
	var parts []string
	for i := range count {
		parts = append(parts, fmt.Sprintf(format, i))
	}
	return strings.Join(parts, ",")
}

// A client would throw away a good result that the copy refuses.
func TestACopyAcceptsAllThatTheOriginalDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	var generate func(depth int) string
	generate = func(depth int) string {
		words := []string{
			`"type":"string"`, `"type":["object","array"]`, `"pattern":"^a"`, `"minimum":2`, `"required":["a"]`, `"enum":[1,"a",{}]`, `"$ref":"#/$defs/d"`,
			`"not":S`, `"oneOf":[S,S]`, `"anyOf":[S,S]`, `"allOf":[S]`, `"if":S,"then":S`, `"items":S`, `"prefixItems":[S]`,
			`"properties":{"a":S}`, `"patternProperties":{"^b":S}`, `"additionalProperties":S`, `"unevaluatedProperties":S`,
		}
		if depth == 0 {
			return []string{"true", "false", "{" + words[random.IntN(7)] + "}"}[min(2, random.IntN(6))]
		}
		random.Shuffle(len(words), func(i, j int) { words[i], words[j] = words[j], words[i] })
		schema := "{" + strings.Join(words[:1+random.IntN(3)], ",") + "}"
		for _, part := range strings.Split(schema, "S")[1:] {
			schema = strings.Replace(schema, "S"+part, generate(depth-1)+part, 1)
		}
		return schema
	}
	accepted, refused := 0, 0
	for range 300 {
		own := strings.TrimSuffix(generate(2), "}") + `,"$defs":{"d":{"type":["string","object"]}}}`
		schema, err := grafted(own)
		must(t, err)
		for _, value := range []string{`1`, `3`, `"a"`, `"b"`, `{}`, `{"a":1,"b":"a"}`, `{"b":3}`, `[1,"a"]`} {
			switch copied := fits(t, schema, `{"input":`+value+`}`); {
			case copied:
				accepted++
			case fits(t, json.RawMessage(own), value):
				t.Fatalf("%s accepts %s, and %s does not", own, value, schema)
			default:
				refused++
			}
		}
	}
	if accepted < 500 || refused < 500 {
		t.Errorf("%d values were accepted and %d refused, which tests too little", accepted, refused)
	}
}
