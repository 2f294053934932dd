package openai_test

import (
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/openai"
)

const embedKey = "sk-embed-0123456789abcdef"

func embedWith(t *testing.T, options openai.Options, handle http.HandlerFunc) (host.Embedding, error) {
	t.Helper()
	server := httptest.NewServer(handle)
	defer server.Close()
	options.Model, options.BaseURL, options.APIKey = "small", server.URL+"/v1?version=2024", embedKey
	embedder, err := openai.NewEmbedder(options)
	if err != nil {
		t.Fatal(err)
	}
	return embedder.Embed(t.Context(), []string{"a", "b"})
}

func TestEmbedPutsVectorsInTheOrderOfTheTexts(t *testing.T) {
	got, err := embedWith(t, openai.Options{}, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.URL.String() != "/v1/embeddings?version=2024" || r.Header.Get("Authorization") != "Bearer "+embedKey || string(body) != `{"input":["a","b"],"model":"small"}` {
			t.Errorf("got %s for %s", body, r.URL)
		}
		_, _ = io.WriteString(w, `{"data":[{"index":1,"embedding":[3,4]},{"index":0,"embedding":[1,2]}],"usage":{"prompt_tokens":7}}`)
	})
	if want := (host.Embedding{Model: "small", Vectors: [][]float32{{1, 2}, {3, 4}}, Tokens: 7}); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v and %v", got, err)
	}
}

func TestEmbedNamesEachFault(t *testing.T) {
	for _, c := range []struct {
		status        int
		body, mention string
	}{
		{401, `{"error":"bad ` + embedKey + `"}`, "rejected the API key"},
		{404, ``, "does not serve /embeddings"},
		{400, `{"error":"input is not supported"}`, "refused the request"},
		{200, `{"error":{"message":"no ` + embedKey + `"}}`, "no embeddings: no [redacted]"},
		{200, `<title>Login</title>`, "an HTML page"},
		{200, `{"data":[{"embedding":[1]}]}`, "1 embeddings for 2"},
		{200, `{"data":[{"index":1,"embedding":[1]},{"index":1,"embedding":[1]}]}`, "not numbered"},
		{200, `{"data":[{"embedding":[1]},{"embedding":[1,2]}]}`, "different sizes"},
		{200, strings.Repeat(" ", 2000), "MaxResponseBytes"},
	} {
		_, err := embedWith(t, openai.Options{MaxResponseBytes: 1000}, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		})
		e, ok := errors.AsType[*host.ModelError](err)
		if !ok || !strings.Contains(e.Message, c.mention) || strings.Contains(e.Message, embedKey) || e.Unbilled != (c.status != 200) {
			t.Errorf("%d %.40s: got %#v, want %q", c.status, c.body, err, c.mention)
		}
	}
	_, err := embedWith(t, openai.Options{StallTimeout: 20 * time.Millisecond}, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	if err == nil || !strings.Contains(err.Error(), "StallTimeout") {
		t.Errorf("got %v from a silent server", err)
	}
}
