package openai

import "testing"

// These models are only built. Nothing is sent to their addresses.
func TestFirstCapField(t *testing.T) {
	for _, test := range []struct{ baseURL, model, want string }{
		{"", "gpt-4o", fieldMaxCompletionTokens},
		{"https://mine.openai.azure.com/openai/v1", "deployment", fieldMaxCompletionTokens},
		{"https://gateway.example/v1", "o3-mini", fieldMaxCompletionTokens},
		{"https://gateway.example/v1", "gpt-5.1", fieldMaxCompletionTokens},
		{"https://gateway.example/v1", "gpt-oss:20b", fieldMaxTokens},
		{"https://gateway.example/v1", "olmo2", fieldMaxTokens},
		{"https://api.openai.com.example/v1", "deepseek-chat", fieldMaxTokens},
	} {
		model, err := New(Options{Model: test.model, BaseURL: test.baseURL})
		if err != nil {
			t.Fatal(err)
		}
		if got := model.dialect.current().capField; got != test.want {
			t.Errorf("%s at %q: %s, want %s", test.model, test.baseURL, got, test.want)
		}
	}
}
