package server

import (
	"context"
	"time"

	"github.com/airlock/airlock/runtime/store"
)

const (
	beatEvery = 3 * time.Second
	// leaseTime is how long a server may be silent before others take its runs.
	leaseTime    = 15 * time.Second
	storeTimeout = time.Minute
)

// A beacon says that a server lives, or that it shut down in good order.
type beacon struct {
	Until time.Time `json:"until,omitzero"`
	Left  bool      `json:"left,omitempty"`
}

func (b beacon) alive() bool { return time.Now().Before(b.Until) }

func beaconOf(server string) store.ItemName { return store.ItemName{Kind: beaconKind, Key: server} }

func (s *Server) beat(ctx context.Context) error {
	return s.signal(ctx, beacon{Until: time.Now().Add(leaseTime)})
}

func (s *Server) signal(ctx context.Context, b beacon) error {
	// Another server may have deleted it.
	_, version, err := load[beacon](ctx, s.store, beaconOf(s.id))
	if err == nil {
		_, err = save(ctx, s.store, beaconOf(s.id), "", version, b)
	}
	return err
}

// beacons returns those of other servers, and deletes the ones that no longer matter. open must
// have been read first, since a server has a beacon before it has a hold. With probe, it asks
// the store about their runs, so that a restart need not wait for its forerunner's lease.
func (s *Server) beacons(ctx context.Context, open map[ref]*standing, probe bool) (map[string]beacon, error) {
	items, err := s.store.Items(ctx, store.ItemFilter{Tenant: new(""), Kind: beaconKind})
	if err != nil {
		return nil, err
	}
	others := map[string]beacon{}
	for _, item := range items {
		if item.Key != s.id {
			others[item.Key], _ = decodeItem[beacon](item) // a damaged one has no lease
		}
	}
	holding := map[string]bool{}
	for _, r := range open {
		if holding[r.hold.Server] = true; probe && others[r.hold.Server].alive() {
			if summary, err := s.store.Run(ctx, r.id); err == nil && summary.Status == store.Interrupted && summary.Attempts > r.hold.Attempts {
				others[r.hold.Server] = beacon{}
			}
		}
	}
	var spent []store.ItemName
	for server, b := range others {
		if !b.alive() && (!b.Left || !holding[server]) {
			spent = append(spent, beaconOf(server))
		}
	}
	if len(spent) > 0 {
		err = s.store.Delete(ctx, spent...)
	}
	return others, err
}
