package host_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

type forecast struct {
	City string `json:"city" jsonschema:"where to look"`
	Days int64  `json:"days,omitempty"`
}

func call(t *testing.T, tool host.Tool, args string) (host.Output, error) {
	return tool.Call(t.Context(), host.Call{Args: json.RawMessage(args)})
}

func returning[Out any](out Out, err error) host.Tool {
	return host.Func("fixed", "", func(context.Context, struct{}) (Out, error) { return out, err })
}

func TestFuncDescribesItselfAndPromisesNothing(t *testing.T) {
	spec := host.Func("weather", "Looks ahead.", func(context.Context, forecast) (string, error) { return "", nil }).Spec()
	var schema struct {
		Required   []string
		Properties map[string]struct{ Type, Description string }
	}
	if err := json.Unmarshal(spec.Parameters, &schema); err != nil {
		t.Fatal(err)
	}
	if got, want := fmt.Sprint(schema), "{[city] map[city:{string where to look} days:{integer }]}"; got != want {
		t.Errorf("the schema is %s, want %s", got, want)
	}
	if spec.Name != "weather" || spec.Description != "Looks ahead." || spec.ReadOnly || spec.Scoped {
		t.Errorf("the spec is %+v", spec)
	}
}

func TestFuncRunsOnlyOnValidArguments(t *testing.T) {
	var seen []forecast
	tool := host.Func("weather", "", func(ctx context.Context, in forecast) (string, error) {
		if ctx != t.Context() {
			t.Error("the function has another context than the call")
		}
		seen = append(seen, in)
		return "", nil
	})
	for args, want := range map[string]string{
		`{}`:                         "city",
		`null`:                       "object",
		`[]`:                         "must be an object",
		`{"city":null}`:              "string",
		`{"city":5}`:                 "city must be a string",
		`{"CITY":"Oslo"}`:            "CITY",
		`{"city":"Oslo","days":1.5}`: "days must be a whole number",
		`{"city":"Oslo","day":1}`:    `unknown field "day"`,
		`{"city":"Oslo"}{}`:          "more follows",

		`{"` + strings.Repeat("k", 9000) + `":1}`: "unknown field",
	} {
		_, err := call(t, tool, args)
		if !errors.Is(err, abi.BadRequest) || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "weather") || len(err.Error()) > 600 {
			t.Errorf("%.40s: got %v, want a short bad_request with %q", args, err, want)
		}
	}
	_, err := call(t, tool, `{"city":"Oslo","days":9007199254740993}`)
	if want := []forecast{{"Oslo", 9007199254740993}}; err != nil || !reflect.DeepEqual(seen, want) {
		t.Errorf("the function saw %v, and the error is %v", seen, err)
	}
}

func TestFuncOutput(t *testing.T) {
	own := host.Output{ToolReply: abi.ToolReply{Text: "page", Truncated: true}, Sources: []host.Source{{Name: "a", Text: "page"}}}
	const encoded = `{"city":"<A & B>"}`
	for name, c := range map[string]struct {
		tool host.Tool
		want host.Output
	}{
		"string": {returning(`say "hi"`, nil), host.Output{ToolReply: abi.ToolReply{Text: `say "hi"`}}},
		"output": {returning(own, nil), own},
		"struct": {returning(forecast{City: "<A & B>"}, nil), host.Output{ToolReply: abi.ToolReply{Text: encoded, Data: []byte(encoded)}}},
	} {
		if got, err := call(t, c.tool, "{}"); err != nil || !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestFuncErrors(t *testing.T) {
	if got, err := call(t, returning("half", abi.Errorf(abi.NotFound, "no such city")), "{}"); !errors.Is(err, abi.NotFound) || got.Text != "" {
		t.Errorf("got %+v, %v, want the function's error alone", got, err)
	}
	if _, err := call(t, returning(math.NaN(), nil), "{}"); err == nil || !strings.Contains(err.Error(), "cannot be written as JSON") {
		t.Errorf("got %v, want an error about the output", err)
	}
}

func TestFuncPanicsOnArgumentsThatAreNoObject(t *testing.T) {
	defer func() {
		if cause := fmt.Sprint(recover()); !strings.Contains(cause, `host.Func("echo")`) || !strings.Contains(cause, "not string") {
			t.Errorf("the panic is %q", cause)
		}
	}()
	host.Func("echo", "", func(_ context.Context, in string) (string, error) { return in, nil })
}
