package server

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/store"
)

const (
	defaultPage, maxPage = 50, 500
	// maxStubs bounds a tenant's runs that ended before they began, since no quota does.
	maxStubs = 100
)

type runList struct {
	Runs []ListedRun `json:"runs"`
}

func newestFirst(a, b store.Summary) int {
	return cmp.Or(b.Time.Compare(a.Time), cmp.Compare(a.ID, b.ID))
}

// listRuns merges the journal's runs with those that it does not have.
func (s *Server) listRuns(c *call) (page runList, err error) {
	filter := store.Filter{Tenant: &c.tenant.Name}
	if filter.Limit, err = number("limit", c.query("limit"), defaultPage); err != nil || filter.Limit < 1 || filter.Limit > maxPage {
		return page, refuse(badRequest, "limit must be from 1 to %d", maxPage)
	}
	if task := c.query("task"); task != "" {
		filter.Task = &task
	}
	open, err := s.holds(c, &c.tenant.Name)
	if err != nil {
		return page, err
	}
	unbegun, err := s.listUnbegun(c, open, filter)
	if err == nil && c.run != nil {
		filter.Below, err = s.placeOf(c, c.run, filter)
	}
	if err != nil {
		return page, err
	}
	summaries, err := s.store.Runs(c, filter)
	if err != nil {
		return page, err
	}
	page.Runs = []ListedRun{}
	unbegun = slices.DeleteFunc(unbegun, func(run ListedRun) bool {
		return slices.ContainsFunc(summaries, func(begun store.Summary) bool { return begun.ID == run.ID })
	})
	for _, summary := range summaries {
		for len(unbegun) > 0 && newestFirst(unbegun[0].Summary, summary) < 0 {
			page.Runs, unbegun = append(page.Runs, unbegun[0]), unbegun[1:]
		}
		r := &standing{ref: ref{c.tenant.Name, summary.ID}, journalled: summary}
		if open[r.ref] != nil || !r.concluded() {
			if r, err = s.read(c, r.ref); isNotFound(err) {
				continue
			} else if err != nil {
				return page, err
			}
		}
		page.Runs = append(page.Runs, s.listed(r))
	}
	page.Runs = append(page.Runs, unbegun...)
	page.Runs = page.Runs[:min(len(page.Runs), filter.Limit)]
	return page, nil
}

// placeOf returns the last of the journal's runs that a list has up to r, or "".
func (s *Server) placeOf(ctx context.Context, r *standing, filter store.Filter) (string, error) {
	if r.begun() {
		return r.id, nil
	}
	for filter.Limit = maxPage; ; {
		summaries, err := s.store.Runs(ctx, filter)
		for _, summary := range summaries {
			if newestFirst(summary, r.summary()) >= 0 {
				return filter.Below, nil
			}
			filter.Below = summary.ID
		}
		if err != nil || len(summaries) < maxPage {
			return filter.Below, err
		}
	}
}

// listUnbegun lists the runs that have not begun, or ended before they did.
func (s *Server) listUnbegun(c *call, open map[ref]*standing, filter store.Filter) (unbegun []ListedRun, _ error) {
	wanted := func(stub store.Summary) bool {
		return (filter.Task == nil || *filter.Task == stub.Task) && (c.run == nil || newestFirst(c.run.summary(), stub) < 0)
	}
	stubs, err := s.stubs(c, c.tenant.Name)
	if err != nil {
		return nil, err
	}
	for _, stub := range stubs {
		if wanted(stub) && open[ref{c.tenant.Name, stub.ID}] == nil {
			unbegun = append(unbegun, ListedRun{Summary: stub})
		}
	}
	for _, r := range open {
		if r.hold.Attempts > 0 || s.jobs.hasBegun(r.id) || !wanted(r.hold.Stub) {
			continue
		}
		if r, err := s.read(c, r.ref); err != nil && !isNotFound(err) {
			return nil, err
		} else if err == nil && !r.begun() {
			unbegun = append(unbegun, s.listed(r))
		}
	}
	slices.SortFunc(unbegun, func(a, b ListedRun) int { return newestFirst(a.Summary, b.Summary) })
	return unbegun, nil
}

// stubs returns a tenant's runs that ended before they began, newest first.
func (s *Server) stubs(ctx context.Context, tenant string) ([]store.Summary, error) {
	items, err := s.store.Items(ctx, store.ItemFilter{Tenant: &tenant, Kind: stubKind})
	stubs := make([]store.Summary, len(items))
	for i, item := range items {
		if stubs[i], err = decodeItem[store.Summary](item); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(stubs, newestFirst)
	return stubs, err
}

// keepStub keeps a run that the journal will never have, in place of the tenant's oldest such run.
func (s *Server) keepStub(ctx context.Context, r *standing, verdict *abi.Failure) error {
	stubs, err := s.stubs(ctx, r.tenant)
	for _, old := range stubs[min(len(stubs), maxStubs-1):] {
		run := ref{r.tenant, old.ID}
		err = cmp.Or(err, s.store.Delete(ctx, run.item(stubKind), run.item(stateKind)))
	}
	if err != nil {
		return err
	}
	stub := r.hold.Stub
	if stub.Status = abi.Failed; verdict != nil {
		stub.Reason = verdict.Reason
	}
	if _, err := save(ctx, s.store, r.item(stubKind), r.id, 0, stub); !errors.Is(err, store.ErrStale) {
		return err
	}
	return nil
}
