package openaitest

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
)

// NewEmbeddings starts a server for /embeddings that closes when the test ends, and
// returns its base URL. It bills the tokens that script gives. A nil vector fails the request.
func NewEmbeddings(t testing.TB, script func(text string) (vector []float32, tokens int64)) string {
	t.Helper()
	mux := http.NewServeMux()
	mux.HandleFunc("POST /v1/embeddings", func(w http.ResponseWriter, r *http.Request) {
		var request struct{ Input []string }
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			Response{Status: http.StatusBadRequest, Content: err.Error()}.write(w, Request{})
			return
		}
		data, total := []object{}, int64(0)
		for i, text := range request.Input {
			vector, tokens := script(text)
			if vector == nil {
				Response{Status: http.StatusServiceUnavailable}.write(w, Request{})
				return
			}
			data, total = append(data, object{"index": i, "embedding": vector}), total+tokens
		}
		_, _ = io.WriteString(w, encode(object{"data": data, "usage": object{"prompt_tokens": total}}))
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL + "/v1"
}
