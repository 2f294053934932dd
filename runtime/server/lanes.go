package server

import (
	"context"
	"net/http"
	"slices"
	"time"
)

// A lane lets only some of each tenant's requests do a thing that takes much memory.
// The others wait. A request takes lanes in the order of this list, so none waits in a ring.
type lane struct {
	name  string
	width int
}

var (
	uploads     = lane{"uploads", 1}
	largeBodies = lane{"large bodies", 8}
	largeReads  = lane{"large reads", 8}
)

// smallBody is about what a connection costs anyway.
const smallBody = 64 << 10

// enter keeps a place in a lane until the reply has been sent.
func (s *Server) enter(c *call, l lane) error {
	type key struct {
		lane
		tenant string
	}
	kept, _ := s.lanes.LoadOrStore(key{l, c.tenant.Name}, make(chan struct{}, l.width))
	places := kept.(chan struct{})
	if slices.Contains(c.places, places) {
		return nil
	}
	select {
	case places <- struct{}{}:
		c.places = append(c.places, places)
		return nil
	case <-c.Done():
		return context.Cause(c)
	}
}

func (c *call) leaveLanes() {
	for _, places := range c.places {
		<-places
	}
}

// body reads a request's body, once it has a place in l if it may be large.
func (s *Server) body(c *call, l lane, limit int64) ([]byte, error) {
	size := c.request.ContentLength
	if size <= limit && (size < 0 || size > smallBody || l == uploads) {
		// The wait is not the client's fault.
		_ = http.NewResponseController(c.writer).SetReadDeadline(time.Time{})
		if err := s.enter(c, l); err != nil {
			return nil, err
		}
	}
	return c.body(limit)
}
