package openai

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/airlock/airlock/host"
)

// An embedding takes no time to speak of, and its callers can do without.
const defaultEmbedTimeout = 30 * time.Second

// An Embedder is one embedding model on one server. It is safe for concurrent use.
type Embedder struct{ model *Model }

var _ host.Embedder = (*Embedder)(nil)

// NewEmbedder is [New] for a server's /embeddings. StallTimeout bounds a whole
// call, and is 30 seconds by default.
func NewEmbedder(options Options) (*Embedder, error) {
	options.StallTimeout = cmp.Or(options.StallTimeout, defaultEmbedTimeout)
	model, err := New(options)
	if err != nil {
		return nil, err
	}
	return &Embedder{model}, nil
}

// Name returns the model's name as it was given in [Options].
func (e *Embedder) Name() string { return e.model.name }

// Embed makes one attempt. Its error is ctx's own or a [*host.ModelError].
func (e *Embedder) Embed(ctx context.Context, texts []string) (host.Embedding, error) {
	embedding := host.Embedding{Model: e.Name()}
	if len(texts) == 0 {
		return embedding, nil
	}
	attemptCtx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	a := &attempt{model: e.model, path: "/embeddings", request: &request{}, reply: &reply{}}
	a.watchdog = time.AfterFunc(e.model.stallTimeout, func() { cancel(errStalled) })
	defer a.watchdog.Stop()

	body, err := a.fetchEmbeddings(attemptCtx, texts)
	switch {
	case ctx.Err() != nil:
		return embedding, ctx.Err()
	case err != nil && errors.Is(context.Cause(attemptCtx), errStalled) && !isComplaint(err):
		return embedding, a.explain(errStalled)
	case err != nil:
		return embedding, a.explain(err)
	}
	var answer embeddingsAnswer
	if json.Unmarshal(body, &answer) != nil || answer.Data == nil {
		return embedding, &host.ModelError{Message: e.model.describe("answered with no embeddings", parseComplaint(body).message), Setting: settingBaseURL}
	}
	if usage := parseUsage(answer.Usage, false); usage != nil {
		embedding.Tokens = usage.Prompt
	}
	if embedding.Vectors, err = answer.vectors(len(texts)); err != nil {
		return embedding, &host.ModelError{Message: e.model.describe(err.Error(), "")}
	}
	return embedding, nil
}

func (a *attempt) fetchEmbeddings(ctx context.Context, texts []string) ([]byte, error) {
	body, err := json.Marshal(map[string]any{"model": a.model.name, "input": texts})
	if err != nil {
		return nil, err
	}
	standard, err := http.NewRequestWithContext(ctx, http.MethodPost, a.model.address()+a.path, nil)
	if err != nil {
		return nil, err
	}
	standard.Header.Set("Content-Type", "application/json")
	if a.model.apiKey != "" {
		standard.Header.Set("Authorization", "Bearer "+a.model.apiKey)
	}
	response, err := a.send(standard, body)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close() //nolint:errcheck // The outcome is known by then.
	return io.ReadAll(http.MaxBytesReader(nil, response.Body, a.model.maxResponseBytes))
}

type embeddingsAnswer struct {
	Data []struct {
		// Without an index, the order stands.
		Index     *int
		Embedding []float32
	}
	Usage rawValue
}

func (a embeddingsAnswer) vectors(texts int) ([][]float32, error) {
	if len(a.Data) != texts {
		return nil, fmt.Errorf("sent %d embeddings for %d texts", len(a.Data), texts)
	}
	vectors := make([][]float32, texts)
	for i, item := range a.Data {
		if item.Index != nil {
			i = *item.Index
		}
		switch {
		case i < 0 || i >= texts || vectors[i] != nil:
			return nil, errors.New("sent embeddings that are not numbered one to each text")
		case len(item.Embedding) == 0 || len(item.Embedding) != len(a.Data[0].Embedding):
			return nil, errors.New("sent embeddings that are empty, or of different sizes")
		}
		vectors[i] = item.Embedding
	}
	return vectors, nil
}
