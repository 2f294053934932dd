package cluster

import (
	"context"
	"errors"

	"github.com/airlock/airlock/abi"
)

// A cause is an error that keeps its kind on the way to another process.
type cause struct {
	Failure   *abi.Failure `json:"failure,omitempty"`
	Deadline  bool         `json:"deadline,omitempty"`
	Cancelled bool         `json:"cancelled,omitempty"`
	Text      string       `json:"text"`
}

func causeOf(err error) *cause {
	if err == nil {
		return nil
	}
	failure, _ := errors.AsType[*abi.Failure](err)
	return &cause{failure, errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled), err.Error()}
}

func (c *cause) err() error {
	switch {
	case c == nil:
		return nil
	case c.Failure != nil:
		return c.Failure
	case c.Deadline:
		return context.DeadlineExceeded
	case c.Cancelled:
		return context.Canceled
	}
	return errors.New(c.Text)
}
