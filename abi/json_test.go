package abi

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestDecodeSpeaksOfJSON(t *testing.T) {
	for text, want := range map[string]string{
		" {\"ok\":true}\r\n":             "<nil>",
		``:                               "invalid JSON: it ends too early",
		`{"ok":`:                         "invalid JSON: it ends too early",
		`{"ok":true,}`:                   "invalid JSON at byte 12: invalid character '}' looking for beginning of object key string",
		`{} {}`:                          "invalid JSON: more follows the value that ends at byte 2",
		`{}]`:                            "invalid JSON: more follows the value that ends at byte 2",
		`{"conclusions":""}`:             `unknown field "conclusions"`,
		`"done"`:                         "the value must be an object, but is string",
		`{"ok":"yes"}`:                   "ok must be true or false, but is string",
		`{"conclusion":[]}`:              "conclusion must be a string, but is array",
		`{"confidence":"high"}`:          "confidence must be a number, but is string",
		`{"evidence":{}}`:                "evidence must be an array, but is object",
		`{"evidence":[{"line":1.5}]}`:    "evidence.line must be a whole number, but is number 1.5",
		`{"evidence":[{"source_":"a"}]}`: `unknown field "source_"`,
	} {
		if got := fmt.Sprint(Decode([]byte(text), new(Result))); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestDecodeDoesNotEchoLongInput(t *testing.T) {
	long := strings.Repeat("9", 10_000)
	for _, text := range []string{`{"` + long + `":1}`, `{"confidence":` + long + `}`} {
		if err := Decode([]byte(text), new(Result)); err == nil || len(err.Error()) > 200 {
			t.Errorf("got %.300v, want a short error", err)
		}
	}
}

func TestFailuresAndErrorsAreToldApartByKind(t *testing.T) {
	failure := Failf(TokensExceeded, "%d left", 3).Over("tokens", 10, 7, 5)
	if !errors.Is(failure, TokensExceeded) || errors.Is(failure, CostExceeded) || failure.Error() != "tokens_exceeded: 3 left (setting: tokens)" {
		t.Errorf("the failure is %v", failure)
	}
	if refusal := Errorf(Denied, "no %s", "grant"); !errors.Is(refusal, Denied) || errors.Is(refusal, NotFound) || refusal.Error() != "denied: no grant" {
		t.Errorf("the refusal is %v", refusal)
	}
}
