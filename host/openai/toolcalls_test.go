package openai_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/openai"
)

type echoes = map[int]json.RawMessage

// callStream sends each fragment in a chunk of its own, and ends with "stop".
func callStream(fragments ...string) response {
	var body strings.Builder
	for _, fragment := range fragments {
		body.WriteString(events(`{"choices":[{"delta":{"tool_calls":[` + fragment + `]}}]}`))
	}
	return response{Body: body.String() + events(stop, done)}
}

// fragment leaves out an index of -1.
func fragment(index int, id, name, arguments string) string {
	text := fmt.Sprintf(`"id":%q,"function":{"name":%q,"arguments":%q}}`, id, name, arguments)
	if index == -1 {
		return "{" + text
	}
	return fmt.Sprintf(`{"index":%d,%s`, index, text)
}

func TestFragmentsAreJoined(t *testing.T) {
	f := fragment
	for name, test := range map[string]struct {
		fragments []string
		want      string
	}{
		"interleaved":         {[]string{f(0, "a", "R", `{"n"`), f(1, "b", "G", "{"), f(0, "", "", ":1}"), f(1, "", "", "}")}, `[{a R {"n":1}} {b G {}}]`},
		"a huge index":        {[]string{f(2_000_000_000, "a", "R", "{}")}, `[{a R {}}]`},
		"no index":            {[]string{f(-1, "a", "R", "{"), f(-1, "", "", "}"), f(-1, "b", "R", "{}")}, `[{a R {}} {b R {}}]`},
		"no index, by id":     {[]string{f(-1, "a", "R", "{"), f(-1, "b", "G", "{}"), f(-1, "a", "", "}")}, `[{a R {}} {b G {}}]`},
		"no index or id":      {[]string{f(-1, "", "R", "{}"), f(-1, "", "R", ""), f(-1, "", "", "{ }")}, `[{call00001 R {}} {call00002 R { }}]`},
		"always index 0":      {[]string{f(0, "", "R", "{}"), f(0, "", "R", "{ }"), f(0, "", "G", "{}")}, `[{call00001 R {}} {call00002 R { }} {call00003 G {}}]`},
		"one id for all":      {[]string{f(0, "a", "R", "{}"), f(1, "a", "R", "{}")}, `[{a R {}} {call00001 R {}}]`},
		"a repeated name":     {[]string{f(0, "a", "R", `{"s":"\"}`), f(0, "a", "R", `"}`), f(0, "a", "R", "")}, `[{a R {"s":"\"}"}}]`},
		"a name in pieces":    {[]string{f(0, "a", "Re", ""), f(0, "", "ad", ""), f(0, "", "", "{}")}, `[{a Read {}}]`},
		"an id for each":      {[]string{f(0, "a", "R", "{"), f(0, "b", "", "}")}, `[{a R {}}]`},
		"no arguments":        {[]string{f(0, "a", "R", "")}, `[{a R {}}]`},
		"broken arguments":    {[]string{f(0, "a", "R", `{"n":`)}, `[{a R {"n":}]`},
		"an overlong id":      {[]string{f(0, strings.Repeat("a", 9000), "R", "{}")}, `[{call00001 R {}}]`},
		"arguments as object": {[]string{`{"id":"a","function":{"name":"R","arguments":{"n":1}}}`}, `[{a R {"n":1}}]`},
	} {
		got := completionOf(t, callStream(test.fragments...), ask("?"))
		if calls := fmt.Sprint(got.Message.ToolCalls); calls != test.want || got.FinishReason != abi.FinishToolCalls {
			t.Errorf("%s: %s with finish %q, want %s", name, calls, got.FinishReason, test.want)
		}
	}
}

func TestIDsAreUniqueInTheConversation(t *testing.T) {
	server := always(t, response{ToolCalls: []abi.ToolCall{{ID: "call_0", Name: "R"}, {Name: "R"}}})
	model, prompt, seen := newModel(t, server.URL, openai.Options{}), ask("?"), map[string]bool{}
	for range 3 {
		message := mustComplete(t, model, prompt).Message
		prompt.Messages = append(prompt.Messages, message)
		for _, call := range message.ToolCalls {
			seen[call.ID] = true
		}
	}
	if len(seen) != 6 || seen[""] {
		t.Errorf("ids = %v", seen)
	}
}

func TestACutCallGetsNoArgumentsMadeUp(t *testing.T) {
	got := completionOf(t, response{ToolCalls: []abi.ToolCall{{ID: "a", Name: "R"}}, FinishReason: abi.FinishLength}, ask("?"))
	if got.FinishReason != abi.FinishLength || got.Message.ToolCalls[0].Arguments != "" {
		t.Errorf("completion = %+v", got)
	}
}

func TestUnusableCallsAreErrors(t *testing.T) {
	var many []string
	for i := range 257 {
		many = append(many, fragment(i, "", "R", ""))
	}
	for want, r := range map[string]response{
		"no name":                  callStream(fragment(0, "a", "", "{}")),
		"more than 256 tool calls": callStream(many...),
		"more than 256 items":      callStream(strings.Join(many, ",")),
	} {
		_, err := complete(t, r, ask("?"))
		wantError(t, err, host.ModelError{Message: want, Retry: true})
	}
}

func TestOnlyObjectsAreSentBackAsArguments(t *testing.T) {
	for arguments, want := range map[string]string{
		`{"n": 1}`: `{"n": 1}`,
		`{"n":`:    `{"invalid_arguments":"{\"n\":"}`,
		`[1]`:      `{"invalid_arguments":"[1]"}`,
	} {
		server, prompt := always(t, response{Content: "hi"}), ask("?")
		prompt.Messages = []abi.Message{{Role: abi.RoleAssistant, ToolCalls: []abi.ToolCall{{ID: "a", Name: "R", Arguments: arguments}}}}
		mustComplete(t, newModel(t, server.URL, openai.Options{}), prompt)
		if got := server.Requests()[0].Messages[0].ToolCalls[0].Arguments; got != want {
			t.Errorf("%s was sent as %s, want %s", arguments, got, want)
		}
	}
}

func TestEchoesGoBackWithTheirMessage(t *testing.T) {
	const (
		call      = `"type":"function","function":{"name":"R","arguments":"{}"}`
		signature = `"extra_content":{"google":{"thought_signature":"c2ln"}}`
	)
	for name, test := range map[string]struct{ received, want string }{
		"Gemini": {
			`"tool_calls":[{"id":"a",` + call + `},{` + call + `,` + signature + `}]`,
			`"tool_calls":[{"id":"a",` + call + `},{"id":"call00001",` + call + `,` + signature + `}]`,
		},
		"Gemini, on the message":    {received: signature + `,"tool_calls":[{"id":"a",` + call + `}]`},
		"DeepSeek":                  {received: `"reasoning_content":"hm","tool_calls":[{"id":"a",` + call + `}]`},
		"DeepSeek, with no thought": {received: `"reasoning_content":"","tool_calls":[{"id":"a",` + call + `}]`},
		"Ollama":                    {`"reasoning":"hm","tool_calls":[{"id":"a",` + call + `}]`, `"tool_calls":[{"id":"a",` + call + `}]`},
	} {
		server := always(t, response{Body: events(`{"choices":[{"delta":{`+test.received+`}}]}`, stop, done)})
		model, prompt := newModel(t, server.URL, openai.Options{}), ask("?")
		first := mustComplete(t, model, prompt)
		prompt.Messages, prompt.Echoes = append(prompt.Messages, first.Message), echoes{1: first.Echo}
		mustComplete(t, model, prompt)

		if test.want == "" {
			test.want = test.received
		}
		got := field(t, server.Requests()[1], "messages")
		want := `[{"role":"user","content":"?"},{"role":"assistant","content":null,` + test.want + `}]`
		if !reflect.DeepEqual(decode(t, got), decode(t, want)) {
			t.Errorf("%s: sent %s, want %s", name, got, want)
		}
	}
}

func decode(t *testing.T, text string) (value any) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	return value
}
