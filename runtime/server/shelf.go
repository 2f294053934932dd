package server

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/store"
)

// The kinds of item that a server keeps. The first four have a run's id as their key.
// An order is the request of an open run, which the journal may not have yet, and a
// stub is the summary of a run that ended before it began.
const (
	orderKind  = "server.order"
	holdKind   = "server.hold"
	stateKind  = "server.state"
	stubKind   = "server.stub"
	keyKind    = "server.key"
	beaconKind = "server.beacon"
)

// A ref names a run and its owner.
type ref struct{ tenant, id string }

func (r ref) item(kind string) store.ItemName {
	return store.ItemName{Tenant: r.tenant, Kind: kind, Key: r.id}
}

// A hold says that a run is open: it has been accepted, and some server has to take it
// to its end. Holds are all that a server reads at its start.
type hold struct {
	Server string `json:"server"`
	// Attempts is how many were over when the hold was taken.
	Attempts int `json:"attempts,omitempty"`
	// Crashes counts the servers that have died with it.
	Crashes int `json:"crashes,omitempty"`
	// Stub stands for the run until the journal has it.
	Stub store.Summary `json:"stub"`
}

// A state is what a run and its owner have to say to each other, through any server.
// Most runs never have one.
type state struct {
	Question  *question  `json:"question,omitempty"`
	Approvals []approval `json:"approvals,omitempty"`
	// Replies counts the answers and decisions so far.
	Replies int `json:"replies,omitempty"`
	// Parked says that the run was stopped for want of a reply.
	Parked bool `json:"parked,omitempty"`
	// Limits are those of the last resume, over those of the request.
	Limits abi.Limits `json:"limits,omitzero"`
	// Verdict ends a run, whether or not the journal could be told.
	Verdict *abi.Failure `json:"verdict,omitempty"`
}

type question struct {
	ID      string   `json:"id"`
	Texts   []string `json:"texts"`
	Answers []string `json:"answers,omitempty"`
}

type approval struct {
	Approval
	Approved *bool `json:"approved,omitempty"`
}

func (s *state) asks() bool { return s.Question != nil && s.Question.Answers == nil }

func (s *state) undecided() (pending []Approval) {
	for _, a := range s.Approvals {
		if a.Approved == nil {
			pending = append(pending, a.Approval)
		}
	}
	return pending
}

// load returns the zero value, and the version 0, for an item that is not there.
func load[T any](ctx context.Context, shelf store.Shelf, name store.ItemName) (value T, version int64, _ error) {
	item, err := shelf.Item(ctx, name)
	if errors.Is(err, store.ErrNoItem) {
		return value, 0, nil
	} else if err != nil {
		return value, 0, err
	}
	value, err = decodeItem[T](item)
	return value, item.Version, err
}

func decodeItem[T any](item store.Item) (value T, _ error) {
	if err := json.Unmarshal(item.Value, &value); err != nil {
		return value, fmt.Errorf("the store's item %s %q is damaged: %w", item.Kind, item.Key, err)
	}
	return value, nil
}

// save replaces the given version of an item, which lasts until run is pruned.
func save(ctx context.Context, shelf store.Shelf, name store.ItemName, run string, version int64, value any) (int64, error) {
	encoded, err := abi.Encode(value)
	if err != nil {
		return 0, err
	}
	return shelf.Put(ctx, store.Item{ItemName: name, Value: encoded, Version: version, Run: run}, nil)
}

// update applies change to a run's state, again if another was quicker, and writes only what differs.
func (s *Server) update(ctx context.Context, run ref, change func(*state) error) error {
	for {
		current, version, err := load[state](ctx, s.store, run.item(stateKind))
		if err != nil {
			return err
		}
		before, _ := abi.Encode(current)
		if err := change(&current); err != nil {
			return err
		}
		if after, _ := abi.Encode(current); slices.Equal(before, after) {
			return nil
		}
		if _, err = save(ctx, s.store, run.item(stateKind), run.id, version, current); !errors.Is(err, store.ErrStale) {
			s.changes.Wake(run.id)
			return err
		}
	}
}
