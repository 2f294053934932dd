package openai_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/openai"
)

func TestBadOptionsAreNamed(t *testing.T) {
	for _, test := range []struct {
		options openai.Options
		want    string
	}{
		{openai.Options{}, "no model"},
		{openai.Options{Model: "m", BaseURL: "localhost:8080"}, "base URL"},
		{openai.Options{Model: "m", BaseURL: "ftp://me:hunter2@localhost"}, "base URL"},
		{openai.Options{Model: "m", BaseURL: "http://me:hunter2/@localhost"}, "base URL"},
		{openai.Options{Model: "m", BaseURL: "http:///v1"}, "base URL"},
		{openai.Options{Model: "m", BaseURL: "http://localhost/v1/chat/completions/"}, "must end before"},
		{openai.Options{Model: "m", APIKey: "hunter2\nmore"}, "control character"},
		{openai.Options{Model: "m", CapField: "n_predict"}, "CapField"},
		{openai.Options{Model: "m", StallTimeout: -1}, "StallTimeout"},
		{openai.Options{Model: "m", MaxResponseBytes: -1}, "MaxResponseBytes"},
	} {
		_, err := openai.New(test.options)
		if err == nil || !strings.Contains(err.Error(), test.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%+v: error = %v, want %q and no secret", test.options, err, test.want)
		}
	}
}

func TestRoundTrip(t *testing.T) {
	usage := &host.TokenUsage{Prompt: 20, Completion: 5, Cached: 8}
	server := always(t, response{Content: "It is blue.", Reasoning: "Look up.", Usage: usage})
	model := newModel(t, server.URL+"/", openai.Options{Model: "sky-1", APIKey: "the-key\n"})
	prompt := ask("What colour?")
	prompt.Temperature = new(0.7)
	prompt.Tools = []abi.ToolDef{{Name: "Look", Description: "Looks.", Parameters: []byte(`{"type":"object"}`)}}
	prompt.ResponseFormat = &abi.ResponseFormat{
		Type: "json_schema", JSONSchema: &abi.NamedSchema{Name: "colour", Schema: []byte(`{"type":"string"}`), Strict: true},
	}

	want := host.Completion{
		Message:      abi.Message{Role: abi.RoleAssistant, Content: "It is blue."},
		FinishReason: abi.FinishStop, Reasoning: "Look up.", Usage: usage,
	}
	if got := mustComplete(t, model, prompt); !reflect.DeepEqual(got, want) {
		t.Errorf("completion = %+v, want %+v", got, want)
	}
	prompt.Model = "sky-1"
	sent := server.Requests()[0]
	if !reflect.DeepEqual(sent.Chat, prompt.Chat) || !sent.Stream || sent.Header.Get("Authorization") != "Bearer the-key" {
		t.Errorf("sent %v %s", sent.Header, sent.Body)
	}
	if model.Name() != "sky-1" {
		t.Errorf("name = %q", model.Name())
	}
}

func TestEnvironmentIsIgnored(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "from-the-environment")
	server := always(t, response{Content: "hi"})
	mustComplete(t, newModel(t, server.URL, openai.Options{}), ask("?"))
	if got := server.Requests()[0].Header.Get("Authorization"); got != "" {
		t.Errorf("Authorization = %q", got)
	}
}

func TestZeroValuesAreSent(t *testing.T) {
	server := always(t, response{Content: "hi"})
	prompt := ask("")
	prompt.Temperature = new(0.0)
	prompt.Tools = []abi.ToolDef{{Name: "Now"}}
	prompt.Messages = append(prompt.Messages,
		abi.Message{Role: abi.RoleAssistant, ToolCalls: []abi.ToolCall{{ID: "a", Name: "Now"}}},
		abi.Message{Role: abi.RoleTool, ToolCallID: "a"})
	mustComplete(t, newModel(t, server.URL, openai.Options{}), prompt)

	for name, want := range map[string]string{
		"temperature": "0",
		"tools":       `[{"function":{"name":"Now","parameters":{"type":"object","properties":{}}},"type":"function"}]`,
		"messages": `[{"role":"user","content":""},{"role":"assistant","content":null,"tool_calls":` +
			`[{"id":"a","type":"function","function":{"name":"Now","arguments":"{}"}}]},` +
			`{"role":"tool","content":"","tool_call_id":"a"}]`,
	} {
		if got := field(t, server.Requests()[0], name); got != want {
			t.Errorf("%s = %s, want %s", name, got, want)
		}
	}
}

func TestUnsendablePromptsAreNotSent(t *testing.T) {
	server := always(t, response{})
	for want, spoil := range map[string]func(*host.Prompt){
		"no output cap": func(p *host.Prompt) { p.MaxTokens = 0 },
		"tools":         func(p *host.Prompt) { p.Tools = []abi.ToolDef{{Name: "T", Parameters: []byte("{")}} },
		"echo":          func(p *host.Prompt) { p.Echoes = echoes{0: []byte("[")} },
	} {
		prompt := ask("?")
		spoil(&prompt)
		_, err := newModel(t, server.URL, openai.Options{}).Complete(t.Context(), prompt)
		wantError(t, err, host.ModelError{Message: want, Unbilled: true})
	}
	if n := len(server.Requests()); n != 0 {
		t.Errorf("%d requests were sent", n)
	}
}

// go-openai would refuse each of these without asking the server.
func TestTheServerJudgesSettingsWhateverTheModelsName(t *testing.T) {
	for _, name := range []string{"o1-finetune", "o3", "gpt-5-mini", "gpt-6-astra", "davinci", "text-davinci-003"} {
		server := always(t, response{Content: "hi"})
		prompt := ask("?")
		prompt.Temperature, prompt.Tools = new(0.2), []abi.ToolDef{{Name: "Now"}}
		mustComplete(t, newModel(t, server.URL, openai.Options{Model: name, CapField: "max_tokens"}), prompt)
		if sent := server.Requests()[0]; sent.Model != name || *sent.Temperature != 0.2 || field(t, sent, "max_tokens") != "100" {
			t.Errorf("sent %s", sent.Body)
		}
	}
}
