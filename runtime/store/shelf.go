package store

import (
	"context"
	"errors"
)

// The errors of a [Shelf].
var (
	ErrNoItem = errors.New("the store has no such item")
	ErrStale  = errors.New("the item has changed since it was read")
)

// A Shelf keeps values by name, such as a tenant's tokens and agents. A write
// outlasts a power cut once it has returned.
type Shelf interface {
	// Item returns one item, or [ErrNoItem].
	Item(ctx context.Context, name ItemName) (Item, error)
	// Items lists items in the byte order of their tenants, and then of their keys.
	Items(ctx context.Context, filter ItemFilter) ([]Item, error)
	// Put stores an item and returns its new version. It fails with [ErrStale] unless
	// item.Version is the stored one, or is 0 and there is none.
	//
	// code is that of item.Module. It may be nil where the tenant has that module
	// already, and the error is otherwise the journal's ErrNotFound. A new module
	// counts against the tenant's journal quota, and can be refused for it.
	Put(ctx context.Context, item Item, code []byte) (version int64, err error)
	// Delete removes the items that there are of those names.
	Delete(ctx context.Context, names ...ItemName) error
}

// An ItemName is three pieces of UTF-8 with no NUL.
type ItemName struct{ Tenant, Kind, Key string }

// An Item is a value on a [Shelf].
type Item struct {
	ItemName
	Value []byte
	// Version counts the item's writes from 1.
	Version int64
	// Run, if set, is the run that takes the item along when it is pruned. It need not have begun.
	Run string
	// Module, if set, is the digest of a module that the store keeps as long as the item.
	Module string
}

// An ItemFilter picks the items of one kind.
type ItemFilter struct {
	// Tenant is nil for all.
	Tenant       *string
	Kind, Prefix string
	// Limit, if above 0, keeps that many of the first.
	Limit int
}
