package main

import (
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/runtime/internal/benchmark/workload"
)

func TestContendersTakeTurnsAfterOneThatDoesNotCount(t *testing.T) {
	var turns string
	noting := func(name string) *contender {
		return peer(name, func() (trial, error) {
			return func(context.Context) (float64, error) {
				turns += name
				return float64(len(turns)), nil
			}, nil
		})
	}
	first, absent := noting("a"), peer("c", func() (trial, error) { return nil, skip("it needs Python") })
	b := &bench{settings: settings{rounds: 3}}
	if err := b.race(t.Context(), first, noting("b"), absent); err != nil {
		t.Fatal(err)
	}
	if turns != "ab"+"ab"+"ba"+"ab" || !slices.Equal(first.figures, []float64{3, 6, 7}) || absent.skipped != "it needs Python" {
		t.Errorf("the turns were %s, the first one's figures %v, and the skip %q", turns, first.figures, absent.skipped)
	}
}

func TestAWrongOutputEndsTheRace(t *testing.T) {
	b, j := &bench{settings: settings{rounds: 1, smoke: true}}, newJob(workload.Input{Matrix: 3})
	err := b.race(t.Context(), peer("idle", func() (trial, error) {
		return b.meanTime(1, func(context.Context) error { return j.check(newJob(workload.Input{}).want, nil) }), nil
	}))
	if err == nil || !strings.HasPrefix(err.Error(), "idle: the output is") {
		t.Errorf("got %v", err)
	}
}
