package memory

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/internal/runes"
)

const (
	// maxEmbeddedBytes of prose fit the 512 tokens that small models take, and safeEmbeddedBytes of any text do.
	maxEmbeddedBytes, safeEmbeddedBytes = 1200, 500
	// catchUp is how many entries without a vector get one in each search.
	catchUp = 8

	noVectors = "memory goes on without vectors"
)

// byVector falls back to nothing, and says so, if the embedder fails.
func (s *searcher) byVector(query string) ([]Entry, error) {
	if s.call.Embed == nil {
		return nil, nil
	}
	vectors, err := embed(s.call, maxEmbeddedBytes, query)
	if err != nil {
		s.warn(noVectors, err)
		s.notes = append(s.notes, "Vector search failed, so only words were matched.")
		return nil, nil
	}
	// These were accepted or added by the operator, or written while the embedder was down.
	behind, err := s.store.Unembedded(s.ctx, s.places, vectors[0].Model, catchUp+1)
	if err != nil {
		return nil, err
	}
	// One text that the server always refuses would hold up all the others for good.
	if err = s.addVectors(s.ctx, s.call, maxEmbeddedBytes, first(behind, catchUp)...); err != nil && !errors.Is(err, abi.TooLarge) {
		err = s.addVectors(s.ctx, s.call, safeEmbeddedBytes, first(behind, catchUp)...)
	}
	if s.warn(noVectors, err); err != nil || len(behind) > catchUp {
		s.notes = append(s.notes, "Some entries have no vector yet, and were matched only by their words.")
	}
	neighbours, work, err := s.store.Nearest(s.ctx, s.places, s.tags, vectors[0], shortlist)
	if err != nil {
		return nil, err
	}
	var ids []int64
	for _, neighbour := range neighbours {
		if neighbour.Similarity >= s.options.MinSimilarity {
			ids = append(ids, neighbour.ID)
		}
	}
	if err := charge(s.call, work); err != nil {
		return nil, err
	}
	return s.load(ids)
}

// addVectors embeds the start of each entry. An entry is of use without its vector.
func (m *Memory) addVectors(ctx context.Context, call host.Call, maxBytes int, entries ...Entry) error {
	if len(entries) == 0 {
		return nil
	}
	texts := make([]string, len(entries))
	for i, entry := range entries {
		texts[i] = entry.Key + ": " + entry.Text
	}
	vectors, err := embed(call, maxBytes, texts...)
	if err != nil {
		return err
	}
	return m.withinQuota(ctx, call, func(tx Tx) error {
		for i, entry := range entries {
			if err := tx.SetVector(entry.ID, vectors[i]); err != nil {
				return err
			}
		}
		return nil
	})
}

func embed(call host.Call, maxBytes int, texts ...string) (vectors []Vector, err error) {
	for i := range texts {
		texts[i] = runes.Clip(texts[i], maxBytes, "")
	}
	embedding, err := call.Embed(texts...)
	if err != nil {
		return nil, err
	}
	if len(embedding.Vectors) != len(texts) || embedding.Model == "" {
		return nil, fmt.Errorf("the embedder %q returned %d vectors for %d texts", embedding.Model, len(embedding.Vectors), len(texts))
	}
	for _, values := range embedding.Vectors {
		var squares float64
		for _, value := range values {
			squares += float64(value) * float64(value)
		}
		if !(squares > 0) || math.IsInf(squares, 0) {
			return nil, errors.New("the embedder returned a vector that is empty, zero or not finite")
		}
		unit, length := make([]float32, len(values)), math.Sqrt(squares)
		for i, value := range values {
			unit[i] = float32(float64(value) / length)
		}
		// A server may put another model behind a name, and the size is all that can show it.
		vectors = append(vectors, Vector{fmt.Sprintf("%s/%d", embedding.Model, len(unit)), unit})
	}
	return vectors, nil
}
