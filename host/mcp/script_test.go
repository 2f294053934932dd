package mcp

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
)

// serveScript is a server that says what the SDK would refuse to. Its list of
// tools comes from the environment, and each call's arguments say what to answer.
func serveScript() {
	lines := bufio.NewScanner(os.Stdin)
	var capabilities json.RawMessage
	for lines.Scan() {
		var request struct {
			ID     json.RawMessage
			Method string
			Params struct {
				Capabilities json.RawMessage
				Arguments    struct {
					Answer json.RawMessage
					Ask    string
					Deaf   bool
				}
			}
		}
		if json.Unmarshal(lines.Bytes(), &request) != nil || request.ID == nil {
			continue
		}
		args, answer := request.Params.Arguments, `"error":{"code":-32601,"message":"unknown"}`
		switch {
		case request.Method == "initialize":
			capabilities = request.Params.Capabilities
			answer = `"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"s"}}`
		case request.Method == "tools/list":
			answer = `"result":` + cmp.Or(os.Getenv("LIST"), `{"tools":[{"name":"do"}]}`)
		case args.Ask != "":
			fmt.Printf(`{"jsonrpc":"2.0","id":"q","method":%q}`+"\n", args.Ask)
			lines.Scan()
			answer = fmt.Sprintf(`"result":{"structuredContent":{"offered":%s,"reply":%s}}`, capabilities, lines.Bytes())
		case args.Answer != nil:
			answer = string(args.Answer[1 : len(args.Answer)-1])
		}
		fmt.Printf(`{"jsonrpc":"2.0","id":%s,%s}`+"\n", request.ID, answer)
		if args.Deaf {
			time.Sleep(time.Minute)
		}
	}
}

func listing(t *testing.T, list string) Options {
	options := overStdio(t, "scripted")
	options.Env["LIST"] = strings.ReplaceAll(list, "\n", "")
	return options
}

func TestUnfitToolsAreRenamedOrLeftOut(t *testing.T) {
	s := connect(t, listing(t, `{"tools":[{"name":"a.b"},{"name":"a_b"},{"name":"a_b"},{"name":"x/é"},null,
		{"name":"`+strings.Repeat("n", 100)+`"},{"name":"`+token+`","inputSchema":{"title":"`+token+`"}},
		{"name":"wordy","description":"`+token+strings.Repeat("w", maxDescriptionBytes)+`"},
		{"name":"list","inputSchema":{"type":"array"}},
		{"name":"big","inputSchema":{"title":"`+strings.Repeat("b", maxSchemaBytes)+`"}}]}`))
	names := map[string]bool{}
	for _, tool := range s.Tools() {
		spec := tool.Spec()
		if names[spec.Name] = true; len(spec.Name) > 64 || unfit.MatchString(spec.Name) {
			t.Errorf("models refuse the name %s", spec.Name)
		}
		mentions(t, spec.Name+spec.Description+string(spec.Parameters), `"type":"object"`, `"properties":{}`)
	}
	if len(names) != 6 || len(s.Tools()) != 6 || find(t, s, "a_b").(*tool).remoteName != "a_b" {
		t.Errorf("got %v", names)
	}
	mentions(t, find(t, s, "wordy").Spec().Description, "[Cut here")
	mentions(t, s.Warnings(), "is named mcp__test__a_b_", "is named mcp__test__x__", "empty or taken", "not describe an object", "schema is over", "description cut")
}

func TestAListOfToolsIsBounded(t *testing.T) {
	for list, words := range map[string]string{
		`{"tools":[{"name":"a"},{"name":"b"}],"nextCursor":"more"}`: "more than 512 tools",
		`{"tools":[],"nextCursor":"more"}`:                          "does not end",
		`{"tools":7}`:                                               "not valid",
		`not JSON`:                                                  "invalid character",
	} {
		_, err := Connect(t.Context(), "test", listing(t, list))
		mentions(t, err, words)
	}
}

func TestOddAnswers(t *testing.T) {
	s := connect(t, overStdio(t, "scripted"))
	output := succeeds(t, s, "do", `{"answer":{"result":{"content":[{"type":"video"},7],"structuredContent":{"id":9007199254740993}}}}`)
	mentions(t, output.Text+string(output.Data), `the type "video"`, "not valid", "9007199254740993")
	fails(t, s, "do", `{"answer":{"error":{"code":-32602,"message":"no `+token+`"}}}`, abi.BadRequest, "no [redacted]")
	fails(t, s, "do", `{"answer":{"result":{"resultType":"input_required"}}}`, abi.Unsupported, "input_required")
	fails(t, s, "do", `{"answer":{"result":[]}}`, abi.ToolFailed, "not valid")
}

func TestAServerIsOfferedNothing(t *testing.T) {
	s := connect(t, overStdio(t, "scripted"))
	for _, method := range []string{"roots/list", "sampling/createMessage", "elicitation/create"} {
		mentions(t, succeeds(t, s, "do", `{"ask":"`+method+`"}`).Text, `"offered":{}`, "-32601")
	}
	mentions(t, succeeds(t, s, "do", `{"ask":"ping"}`).Text, `"result":{}`)
}

func TestAServerThatStopsReading(t *testing.T) {
	options := overStdio(t, "scripted")
	options.Timeout = time.Second
	s := connect(t, options)
	succeeds(t, s, "do", `{"answer":{"result":{}},"deaf":true}`)
	fails(t, s, "do", `{"pad":"`+strings.Repeat("a", 1<<18)+`"}`, abi.ToolFailed, "within 1s")
	<-s.link.(*process).exited
	fails(t, s, "do", `{}`, abi.ToolFailed, "did not read its input")
}
