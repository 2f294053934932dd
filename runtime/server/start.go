package server

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/tenant"
)

const (
	idempotencyKey = "Idempotency-Key"
	maxListedGoal  = 500
)

// A keyed is the run that an idempotency key stands for.
type keyed struct {
	Run string `json:"run"`
	// Request is a digest.
	Request string `json:"request"`
}

func (s *Server) startRun(c *call, request tenant.Request) (Run, error) {
	if err := cmp.Or(checkName("agent", request.Agent), checkName("task", request.Task), checkResources(request.Brief)); err != nil {
		return Run{}, err
	}
	if request.Agent == "" {
		return Run{}, refuse(badRequest, "the body must name an agent: /v1/agents lists them")
	}
	keys, run := c.request.Header.Values(idempotencyKey), ref{c.tenant.Name, runtime.NewRunID()}
	var err error
	switch {
	case len(keys) == 0:
		err = s.accept(c, run, request, nil)
	case len(keys) > 1 || keys[0] == "" || !isName(keys[0]):
		err = refuse(badRequest, "%s must be given once, as 1 to %d bytes of text", idempotencyKey, maxName)
	default:
		run, err = s.acceptOnce(c, run, request, store.ItemName{Tenant: run.tenant, Kind: keyKind, Key: keys[0]})
	}
	if err != nil {
		return Run{}, err
	}
	c.writer.Header().Set("Location", "runs/"+run.id)
	return s.current(c, run)
}

// outsideWorkspace matches a path that is absolute or climbs, on any system.
var outsideWorkspace = regexp.MustCompile(`^([/\\]|~[^/\\]*[/\\]|[a-zA-Z]:|(?i:file):)|(^|[/\\])\.\.([/\\]|$)`)

// checkResources refuses what no tool would read, since a tool's answer could tell of the host's folders.
func checkResources(brief abi.Brief) error {
	for _, resource := range brief.Resources {
		if resource.Content == "" && !resource.Artifact && outsideWorkspace.MatchString(resource.Name) {
			return refuse(badRequest, "the resource %.80q has no content, so it must be a relative path within the workspace", resource.Name)
		}
	}
	return nil
}

// acceptOnce returns the run that a key stands for, which is fresh if the key is new.
func (s *Server) acceptOnce(ctx context.Context, fresh ref, request tenant.Request, key store.ItemName) (run ref, _ error) {
	release, err := s.turns.take(ctx, key)
	if err != nil {
		return run, err
	}
	defer release()
	encoded, _ := abi.Encode(request)
	digest := fmt.Sprintf("%x", sha256.Sum256(encoded))
	// Only another server can make a write stale.
	for err = store.ErrStale; errors.Is(err, store.ErrStale) && ctx.Err() == nil; {
		known, version, readErr := load[keyed](ctx, s.store, key)
		switch {
		case readErr != nil:
			return run, readErr
		case version > 0 && known.Request != digest:
			return run, refuse(conflict, "that %s was used with another body", idempotencyKey)
		case version > 0:
			if _, err := s.read(ctx, ref{fresh.tenant, known.Run}); !isNotFound(err) {
				return ref{fresh.tenant, known.Run}, err
			}
		}
		// A key without a run was left by a server that died, or that is about to store it.
		run = ref{fresh.tenant, cmp.Or(known.Run, fresh.id)}
		err = s.accept(ctx, run, request, func(ctx context.Context) (err error) {
			if version == 0 {
				_, err = save(ctx, s.store, key, run.id, 0, keyed{run.id, digest})
			}
			return err
		})
	}
	return run, err
}

// accept stores a run and starts it. claim, if set, comes between its admission and its storing.
func (s *Server) accept(ctx context.Context, run ref, request tenant.Request, claim func(context.Context) error) (err error) {
	j, err := s.admit(run, false)
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			s.dismiss(j)
		}
	}()
	try, err := s.plan(ctx, j, request)
	if err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	// The shelf is to have no secret that the journal would not.
	brief, _ := abi.Encode(request.Brief)
	if request.Brief = (abi.Brief{}); json.Unmarshal(s.secrets.JSON(brief), &request.Brief) != nil {
		return refuse(badRequest, "the brief holds a secret of the server's")
	}
	if claim != nil {
		if err := claim(ctx); err != nil {
			return err
		}
	}
	if _, err := save(ctx, s.store, run.item(orderKind), run.id, 0, request); err != nil && !errors.Is(err, store.ErrStale) {
		return err
	}
	stub := store.Summary{ID: run.id, Agent: request.Agent, Goal: fmt.Sprintf("%.*s", maxListedGoal, request.Brief.Goal), Tenant: run.tenant, Task: request.Task, Time: time.Now().UTC()}
	if err := s.take(ctx, j, hold{Stub: stub}, 0); err != nil {
		return err
	}
	if claim != nil {
		// Another server may have taken the same key's run all the way meanwhile.
		if _, err := s.store.Run(ctx, run.id); err == nil {
			return cmp.Or(s.release(ctx, j), store.ErrStale)
		}
	}
	s.launch(j, try)
	return nil
}

// plan checks a new run against its tenant's ceilings, and finds it room.
func (s *Server) plan(ctx context.Context, j *job, request tenant.Request) (_ attempt, err error) {
	if j.admitted, err = s.tenants.Admit(ctx, j.tenant, request); err != nil {
		return nil, err
	}
	return s.fit(j, request.Brief)
}

// planAgain is plan for a run that was accepted before, with the ceilings as they are now.
func (s *Server) planAgain(ctx context.Context, j *job, r *standing) (_ attempt, err error) {
	if !r.begun() {
		request, _, err := load[tenant.Request](ctx, s.store, r.item(orderKind))
		if err != nil {
			return nil, err
		}
		return s.plan(ctx, j, request)
	}
	if j.admitted, err = s.tenants.Readmit(ctx, j.tenant, j.id, r.state.Limits); err != nil {
		return nil, err
	}
	j.begun.Store(true)
	return s.fit(j, abi.Brief{Goal: "stands for the one in the journal"})
}

func (s *Server) fit(j *job, brief abi.Brief) (attempt, error) {
	options := &j.admitted.Options
	options.ID = j.id
	options.Answer = func(ctx context.Context, asking abi.Result) ([]string, error) { return s.answer(ctx, j, asking) }
	room, err := s.runtime.Check(j.admitted.Agent, brief, *options)
	if err != nil {
		return nil, cmp.Or(refusalIn(err), refuse(badRequest, "%v", err))
	}
	// A launcher's runs take another pool's memory, and never redeem a promise here.
	if s.options.Runtime.Launcher != nil {
		room = 0
	}
	return j.admitted.Run, s.jobs.promise(j, room)
}
