package memory

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/airlock/airlock/host"
)

const (
	// maxEmbeddedBytes of a text fit the 512 tokens that small models take.
	maxEmbeddedBytes = 1200
	// catchUp is how many entries without a vector get one in each search.
	catchUp = 8

	noVectors = "memory goes on without vectors"
)

// byVector falls back to nothing, and says so, if the embedder fails.
func (s *searcher) byVector(query string) ([]Entry, error) {
	if s.call.Embed == nil {
		return nil, nil
	}
	vectors, err := embed(s.call, query)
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
	if !s.addVectors(s.ctx, s.call, first(behind, catchUp)...) || len(behind) > catchUp {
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

// addVectors reports whether it could. An entry is of use without its vector.
func (m *Memory) addVectors(ctx context.Context, call host.Call, entries ...Entry) bool {
	if len(entries) == 0 {
		return true
	}
	texts := make([]string, len(entries))
	for i, entry := range entries {
		texts[i] = entry.Key + ": " + entry.Text
	}
	vectors, err := embed(call, texts...)
	if err == nil {
		err = m.withinQuota(ctx, call, func(tx Tx) error {
			for i, entry := range entries {
				if err := tx.SetVector(entry.ID, vectors[i]); err != nil {
					return err
				}
			}
			return nil
		})
	}
	if err != nil {
		m.warn(noVectors, err)
	}
	return err == nil
}

func embed(call host.Call, texts ...string) (vectors []Vector, err error) {
	for i := range texts {
		texts[i] = clip(texts[i], maxEmbeddedBytes)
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
