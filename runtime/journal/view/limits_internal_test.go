package view

import (
	"context"
	"fmt"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/limittest"
)

const MaxRebuilt = maxRebuilt

func (r *Record) RebuildArtifacts(ctx context.Context, limit int) ([]abi.Artifact, error) {
	return r.rebuildArtifacts(ctx, limit)
}

func TestLimitOfTracing(t *testing.T) {
	limittest.Lowered(t, "show.traced", maxPieces*pieceBytes, func(excess int) any {
		tracer := newTracer()
		tracer.pieces = maxPieces - 1
		tracer.follow(item{forms: [][]string{{limittest.Text((1 + excess) * pieceBytes)}}})
		return fmt.Sprint(len(tracer.waiting), " pieces are sought")
	}, "0 pieces are sought")
}
