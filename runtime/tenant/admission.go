package tenant

import (
	"context"
	"encoding/json"
	"errors"
	"sync"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
)

// A Request is what a client asks of a new run. None of it is trusted.
type Request struct {
	Agent string    `json:"agent"`
	Brief abi.Brief `json:"brief"`
	runtime.Grants
	Limits    abi.Limits `json:"limits,omitzero"`
	Task      string     `json:"task,omitempty"`
	Workspace string     `json:"workspace,omitempty"`
}

// An Admission is the right to one run. It takes one of the tenant's places and
// keeps the agent loaded, until [Admission.Run] returns or it is released.
type Admission struct {
	// Agent and Options together hold the run to what was asked for and to the ceiling.
	// You may set the options' Answer, and the ID of a new run, which is random at first.
	Agent   abi.Agent
	Options runtime.RunOptions

	runtime *runtime.Runtime
	brief   abi.Brief
	resumes bool
	// held ends with the admission, or with a failure for a cause if the budget runs out.
	held    context.Context
	end     context.CancelCauseFunc
	account string // guarded by the member's lock
	release func()
}

// A note is kept with a run, so that a resume can be checked as the request was.
type note struct {
	Request *terms `json:"tenant_request"`
}

// terms are the part of a request that takes authority.
type terms struct {
	runtime.Grants
	Limits    abi.Limits `json:"limits,omitzero"`
	Workspace string     `json:"workspace,omitempty"`
	// Shared is the agent's name, if it is the operator's.
	Shared string `json:"shared,omitempty"`
}

// Admit turns a request into a run that is ready to start, or refuses it. The
// admission outlives ctx.
func (t *Tenants) Admit(ctx context.Context, tenant string, request Request) (*Admission, error) {
	if !isLine(request.Task) {
		return nil, refuse(BadRequest, "a task's name is one line of at most %d bytes", maxLine)
	}
	asked := terms{Grants: request.Grants, Limits: request.Limits, Workspace: request.Workspace}
	return t.admit(tenant, &asked, func(m *member, a *Admission) (err error) {
		if err := t.charge(ctx, m, a, nil); err != nil {
			return err
		}
		var shared bool
		if a.Agent, shared, err = t.resolve(ctx, a.held, m, request.Agent); errors.Is(err, abi.NotFound) {
			return refuse(NotFound, "there is no agent named %.128q", request.Agent)
		}
		if shared {
			asked.Shared = request.Agent
		}
		a.brief, a.Options.ID, a.Options.Task = request.Brief, runtime.NewRunID(), request.Task
		return err
	})
}

// admit checks what is cheap before prepare finds the account and the agent.
func (t *Tenants) admit(tenant string, asked *terms, prepare func(*member, *Admission) error) (_ *Admission, err error) {
	m, err := t.member(tenant)
	switch {
	case err != nil:
		return nil, err
	case t.runtime == nil:
		return nil, errDetached
	case asked.Workspace != "" && !m.MayUse(asked.Workspace):
		return nil, refuse(Denied, "the tenant has no workspace named %.128q", asked.Workspace)
	case asked.Shared != "" && !lists(m.Shared, asked.Shared):
		return nil, refuse(Denied, "the tenant may no longer use the agent %q", asked.Shared)
	}
	grants, err := fitGrants(m.Grants, asked.Grants)
	if err != nil {
		return nil, err
	}
	limits, err := fitLimits(m.Limits, asked.Limits)
	if err != nil {
		return nil, err
	}
	a := &Admission{runtime: t.runtime, Options: runtime.RunOptions{
		Allow: grants.Allow, Ask: grants.Ask, PassOn: grants.PassOn, Within: []runtime.Grants{asked.Grants},
		Limits: limits, Tenant: tenant, Workspace: asked.Workspace,
	}}
	if err := t.takePlace(m, a); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			a.Release()
		}
	}()
	if err := prepare(m, a); err != nil {
		return nil, err
	}
	if a.Options.Note, err = json.Marshal(note{asked}); err != nil {
		return nil, err
	}
	return a, nil
}

func (t *Tenants) takePlace(m *member, a *Admission) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.MaxRuns == 0 {
		return refuse(Denied, "the tenant may start no runs")
	} else if len(m.admitted) >= m.MaxRuns {
		return refuse(Busy, "the tenant has %d runs going, which is its most", m.MaxRuns)
	}
	a.held, a.end = context.WithCancelCause(context.Background())
	if m.admitted[a] = true; len(m.admitted) == 1 {
		m.stopWatching = t.watchBudget(m)
	}
	a.release = sync.OnceFunc(func() {
		a.end(nil)
		m.mu.Lock()
		defer m.mu.Unlock()
		if delete(m.admitted, a); len(m.admitted) == 0 {
			m.stopWatching()
		}
	})
	return nil
}

// Run starts or resumes the run, as the runtime's methods do, and then releases the admission.
func (a *Admission) Run(ctx context.Context) (abi.Result, error) {
	defer a.Release()
	if errors.Is(context.Cause(a.held), context.Canceled) {
		return abi.Result{}, errors.New("the admission has been used or released")
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(a.held, func() { cancel(context.Cause(a.held)) })()
	if a.resumes {
		return a.runtime.Resume(ctx, a.Options.ID, a.Options)
	}
	return a.runtime.Run(ctx, a.Agent, a.brief, a.Options)
}

// Release gives up an admission that will not be run. It may be called again, and after Run.
func (a *Admission) Release() { a.release() }
