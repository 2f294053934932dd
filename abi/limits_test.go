package abi

import (
	"encoding/json"
	"math"
	"reflect"
	"strings"
	"testing"
	"time"
)

func TestLimitsJSON(t *testing.T) {
	const all = `{"window":1,"tokens":2,"cost":0.25,"fuel":4,"model_calls":5,"tool_calls":6,"children":7,"depth":8,"parallel":9,"memory":10,"timeout":"1m30s"}`
	for text, limits := range map[string]Limits{
		`{}`: {},
		all:  {1, 2, 0.25, 4, 5, 6, 7, 8, 9, 10, 90 * time.Second},

		`{"tokens":0,"cost":0,"memory":0,"timeout":"0s"}`:           {Tokens: None, Cost: None, Memory: None, Timeout: None},
		`{"fuel":9223372036854775807,"memory":9223372036854775807}`: {Fuel: math.MaxInt64, Memory: math.MaxInt64},
	} {
		if got, err := json.Marshal(limits); err != nil || string(got) != text {
			t.Errorf("%+v is written as %s, %v, want %s", limits, got, err, text)
		}
		got := Limits{Window: 99}
		if err := json.Unmarshal([]byte(text), &got); err != nil || got != limits {
			t.Errorf("%s is read as %+v, %v, want %+v", text, got, err, limits)
		}
	}
	var got Limits
	if err := json.Unmarshal([]byte(`{"memory":"64MiB","tokens":null}`), &got); err != nil || got != (Limits{Memory: 64 << 20}) {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestLimitsJSONNamesTheCause(t *testing.T) {
	for text, want := range map[string]string{
		`{"token":5}`:       `unknown field "token"`,
		`{"tokens":-1}`:     "tokens is negative",
		`{"cost":-0.5}`:     "cost is negative",
		`{"timeout":"-1s"}`: "timeout is negative",
		`{"tokens":"5"}`:    "tokens must be a whole number, but is string",
		`{"depth":1.5}`:     "depth must be a whole number",
		`{"timeout":30}`:    `30 is not a duration such as "30s"`,
		`{"memory":-1}`:     "not a size",
		`[]`:                "must be an object",
	} {
		if err := json.Unmarshal([]byte(text), new(Limits)); err == nil || !strings.HasPrefix(err.Error(), "limits: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

// Reflection makes a new field fail here until it is merged and has a place in JSON.
func TestEveryLimitMerges(t *testing.T) {
	for field := range reflect.TypeFor[Limits]().Fields() {
		only := func(value int64) (limits Limits) {
			reflect.ValueOf(&limits).Elem().FieldByIndex(field.Index).Set(reflect.ValueOf(value).Convert(field.Type))
			return limits
		}
		for _, c := range []struct{ own, other, lower, or int64 }{
			{0, 0, 0, 0}, {0, 5, 5, 5}, {5, 0, 5, 5}, {5, 9, 5, 5}, {9, 5, 5, 9},
			{None, 5, None, None}, {5, None, None, 5}, {0, None, None, None}, {None, 0, None, None},
		} {
			own, other := only(c.own), only(c.other)
			if lower, or := own.Lower(other), own.Or(other); lower != only(c.lower) || or != only(c.or) {
				t.Errorf("%s with %+v: Lower gives %+v, and Or %+v", field.Name, c, lower, or)
			}
			var read Limits
			if encoded, err := json.Marshal(own); err != nil || json.Unmarshal(encoded, &read) != nil || read != own {
				t.Errorf("%s of %d is written as %s and read as %+v", field.Name, c.own, encoded, read)
			}
		}
	}
}
