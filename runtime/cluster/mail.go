package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/internal/coordination"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/postgres"
)

// A slot is a kind of letter between an instance and whoever launched it.
type slot string

const (
	// specSlot is filled from the launch until the report is safe.
	specSlot     slot = "cluster.spec"
	stopSlot     slot = "cluster.stop"
	questionSlot slot = "cluster.question"
	answerSlot   slot = "cluster.answer"
	// reportSlot is filled until the parent has ended, since it may be taken over until then.
	reportSlot slot = "cluster.report"
)

func (t ticket) item(s slot) store.ItemName {
	return store.ItemName{Tenant: t.Tenant, Kind: string(s), Key: t.key()}
}

// spent lists the letters that are of no use once there is a report.
func (t ticket) spent() []store.ItemName {
	return []store.ItemName{t.item(specSlot), t.item(stopSlot), t.item(questionSlot), t.item(answerSlot)}
}

// An outcome is an instance's report, or why it could not be started.
type outcome struct {
	// Work is that of its spec.
	Work   string         `json:"work,omitempty"`
	Report runtime.Report `json:"report"`
	Error  *cause         `json:"error,omitempty"`
}

// An answer is to the question of that name.
type answer struct {
	To      string   `json:"to"`
	Answers []string `json:"answers,omitempty"`
	Error   *cause   `json:"error,omitempty"`
}

// mail keeps letters on the store's shelf. A write under a claim that has been lost fails.
type mail struct {
	*postgres.Store
	coordination.Coordinator
}

func (m mail) has(ctx context.Context, name store.ItemName) (bool, error) {
	_, err := m.Item(ctx, name)
	if errors.Is(err, store.ErrNoItem) {
		return false, nil
	}
	return err == nil, err
}

// read returns nil if there is no such letter.
func read[T any](ctx context.Context, m mail, name store.ItemName) (*T, error) {
	item, err := m.Item(ctx, name)
	if errors.Is(err, store.ErrNoItem) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return decode[T](item)
}

func decode[T any](item store.Item) (*T, error) {
	letter := new(T)
	if err := json.Unmarshal(item.Value, letter); err != nil {
		return nil, fmt.Errorf("the store's %s for %s is damaged: %w", item.Kind, item.Key, err)
	}
	return letter, nil
}

// send wakes both ends. A letter that is in the slot already stays.
func (m mail) send(ctx context.Context, t ticket, s slot, letter any) error {
	return m.post(ctx, store.Item{ItemName: t.item(s), Run: t.Run}, letter, t.key())
}

// replace is send for a slot whose last letter is out of date.
func (m mail) replace(ctx context.Context, t ticket, s slot, letter any) error {
	last, err := m.Item(ctx, t.item(s))
	if err != nil && !errors.Is(err, store.ErrNoItem) {
		return err
	}
	return m.post(ctx, store.Item{ItemName: t.item(s), Run: t.Run, Version: last.Version}, letter, t.key())
}

func (m mail) post(ctx context.Context, item store.Item, letter any, topic string) (err error) {
	if item.Value, err = abi.Encode(letter); err != nil {
		return err
	}
	if _, err := m.Put(ctx, item, nil); err != nil && !errors.Is(err, store.ErrStale) {
		return err
	}
	return m.Announce(ctx, topic)
}
