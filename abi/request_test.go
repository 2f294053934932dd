package abi

import (
	"reflect"
	"strings"
	"testing"
)

const hello = `"messages":[{"role":"user","content":"hi"}]`

var helloMessages = []Message{{Role: RoleUser, Content: "hi"}}

var goodRequests = map[string]Request{
	`{"op":"brief"}`:               {Op: OpBrief},
	`{"op":"budget"}`:              {Op: OpBudget},
	`{"op":"wait"}`:                {Op: OpWait},
	`{"op":"count",` + hello + `}`: {Op: OpCount, Chat: Chat{Messages: helloMessages}},
	`{"op":"chat",` + hello + `,"max_tokens":9,"model":"fast","temperature":0,"tools":[{"name":"f","parameters":{}}],
	  "response_format":{"type":"json_schema","json_schema":{"name":"n","schema":{},"strict":true}}}`: {Op: OpChat, Chat: Chat{
		Messages: helloMessages, MaxTokens: 9, Model: "fast", Temperature: new(0.0), Tools: []ToolDef{{Name: "f", Parameters: []byte("{}")}},
		ResponseFormat: &ResponseFormat{"json_schema", &NamedSchema{"n", []byte("{}"), true}},
	}},
	`{"op":"chat","messages":[{"role":"assistant","content":null,"tool_calls":[{"id":"1","name":"f","arguments":"{"}]},
	  {"role":"tool","tool_call_id":"1","content":"x"}]}`: {Op: OpChat, Chat: Chat{Messages: []Message{
		{Role: RoleAssistant, ToolCalls: []ToolCall{{"1", "f", "{"}}}, {Role: RoleTool, ToolCallID: "1", Content: "x"},
	}}},
	`{"op":"tool","name":"Read","args": {"a":1}}`: {Op: OpTool, Name: "Read", Args: []byte(`{"a":1}`)},
	`{"op":"tool","name":"Read","args":null}`:     {Op: OpTool, Name: "Read", Args: []byte("null")},
	`{"op":"spawn","tasks":[{"agent":"a"}]}`:      {Op: OpSpawn, Tasks: []Task{{Agent: "a"}}},
	`{"op":"delegate","tasks":[{"agent":"a","brief":{"goal":"g"},"limits":{"depth":0},"allow":["Read"],"pass_on":["Edit"]}]}`: {
		Op: OpDelegate, Tasks: []Task{{Agent: "a", Brief: Brief{Goal: "g"}, Limits: Limits{Depth: None}, Allow: []string{"Read"}, PassOn: []string{"Edit"}}},
	},
	`{"op":"ask","questions":["why?"]}`:    {Op: OpAsk, Questions: []string{"why?"}},
	`{"op":"log","text":"\u6708"}`:         {Op: OpLog, Text: "月"},
	`{"op":"checkpoint","result":{"x":1}}`: {Op: OpCheckpoint, Result: []byte(`{"x":1}`)},
	`{"op":"finish","result":7}`:           {Op: OpFinish, Result: []byte("7")},
}

var badRequests = map[string]string{
	"{\"op\":\"log\",\"text\":\"\xff\"}": "not valid UTF-8",

	`null`:                                 "no such request",
	`{"op":"Brief"}`:                       `op "Brief": ABI version 1 has no such request`,
	`{"op":"brief","url":"x"}`:             `unknown field "url"`,
	`{"op":"chat"}`:                        "messages is empty",
	`{"op":"count","messages":[]}`:         "messages is empty",
	`{"op":"chat","messages":[null]}`:      `messages[0]: role ""`,
	`{"op":"tool"}`:                        "name is empty",
	`{"op":"tool","name":"a","args":"{}"}`: "args is not an object",
	`{"op":"delegate"}`:                    "tasks is empty",
	`{"op":"ask"}`:                         "questions is empty",
	`{"op":"log"}`:                         "text is empty",

	`{"op":"spawn","tasks":[{"agent":"a"},{}]}`:                            "tasks[1] names no agent",
	`{"op":"spawn","tasks":[{"agent":"a","limits":{"fuel":-1}}]}`:          "limits: fuel is negative",
	`{"op":"chat","messages":[{"role":"user","content":[]}]}`:              "messages.content must be a string",
	`{"op":"chat","messages":[{"role":"tool"}]}`:                           "has a tool_call_id",
	`{"op":"chat","messages":[{"role":"user","tool_call_id":"1"}]}`:        "has a tool_call_id",
	`{"op":"chat","messages":[{"role":"user","tool_calls":[{}]}]}`:         "only an assistant message",
	`{"op":"chat",` + hello + `,"max_tokens":-1}`:                          "max_tokens is negative",
	`{"op":"chat",` + hello + `,"temperature":2.1}`:                        "temperature",
	`{"op":"chat",` + hello + `,"tools":[{}]}`:                             "tools[0] has no name",
	`{"op":"chat",` + hello + `,"response_format":{"type":"xml"}}`:         `type "xml"`,
	`{"op":"chat",` + hello + `,"response_format":{"type":"json_schema"}}`: "has a schema",
}

func TestParseRequest(t *testing.T) {
	for text, want := range goodRequests {
		if got, err := ParseRequest([]byte(text)); err != nil || !reflect.DeepEqual(*got, want) {
			t.Errorf("%s: got %+v, %v", text, got, err)
		}
	}
	for text, want := range badRequests {
		if got, err := ParseRequest([]byte(text)); got != nil || err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %+v, %v, want an error with %q", text, got, err, want)
		}
	}
}

func TestParseRequestBoundsDecodedLists(t *testing.T) {
	list := func(item string, n int) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }
	flood := list("0", maxListItems+1)
	for name, text := range map[string]string{
		"tasks":              `{"op":"spawn","tasks":` + flood + `}`,
		"nested":             `{"op":"spawn","tasks":` + list(`{"allow":`+list(`""`, 300)+`}`, 300) + `}`,
		"after a raw field":  `{"args":{"a":[1,{}]},"tasks":` + flood + `}`,
		"after a raw object": `{"tasks":[{"brief":{"input":1}},` + flood[1:] + `}`,
		"after a raw name":   `{"text":"args","name":"\\\",\"args\":\\","tasks":` + flood + `}`,
	} {
		if _, err := ParseRequest([]byte(text)); err == nil || !strings.Contains(err.Error(), "more than 65536 items") {
			t.Errorf("%s: got %v, want the bound on items", name, err)
		}
	}
	for name, text := range map[string]string{
		"at the bound": `{"op":"ask","questions":` + list(`"?"`, maxListItems) + `}`,
		"in a string":  `{"op":"log","text":"\"` + flood + `"}`,
		"in arguments": `{"op":"tool","name":"a","args":{"b":1,"tasks":` + flood + `}}`,
		"in an input":  `{"op":"spawn","tasks":[{"agent":"a","brief":{"input" : ` + flood + `}}]}`,
		"in a result":  `{"op":"finish","result":{"output":` + flood + `}}`,
	} {
		if _, err := ParseRequest([]byte(text)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}
