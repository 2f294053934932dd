package server

import (
	"context"
	"sync"
)

// turns let one request at a time have a key.
type turns struct{ taken sync.Map }

func (t *turns) take(ctx context.Context, key any) (release func(), _ error) {
	mine := make(chan struct{})
	for {
		other, isTaken := t.taken.LoadOrStore(key, mine)
		if !isTaken {
			return func() {
				t.taken.Delete(key)
				close(mine)
			}, nil
		}
		select {
		case <-other.(chan struct{}):
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}
