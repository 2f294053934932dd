package runtime

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/internal/lineage"
)

// permitTask refuses what not even the operator's approval could allow.
func (g *gate) permitTask(x *exchange, task abi.Task) error {
	if task.Fork && !g.mayFork() {
		return x.deny(host.ForkGrant, g.notHeld(host.ForkGrant, host.ForkGrant, "for"))
	}
	if widest, _ := g.use.Approved(host.AgentGrant); task.Agent != "" && !mayDelegateTo(widest.Scope(host.AgentGrant), task.Agent) {
		return x.deny(host.AgentGrant, g.notHeld(host.AgentGrant, task.Agent, "to delegate to"))
	}
	return nil
}

func (g *gate) approveTask(x *exchange, task abi.Task) error {
	var needed []string
	if task.Fork && !isWhole(g.use.Scope(host.ForkGrant)) {
		needed = append(needed, host.ForkGrant)
	}
	if task.Agent != "" && !mayDelegateTo(g.use.Scope(host.AgentGrant), task.Agent) {
		needed = append(needed, host.AgentGrant)
	}
	for _, grant := range needed {
		args, err := json.Marshal(task)
		if err == nil {
			err = x.deny(grant, g.approve(grant, args))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (g *gate) mayFork() bool {
	widest, _ := g.use.Approved(host.ForkGrant)
	return isWhole(widest.Scope(host.ForkGrant))
}

func isWhole(scope host.Scope) bool { return scope.Allows(func(string) bool { return false }) }

// childSpec gives a child its task, and nothing else of the parent's.
func (g *gate) childSpec(x *exchange, task abi.Task, handle int) (spec Spec, err error) {
	path := lineage.Child(g.spec.Path, handle)
	spec = Spec{
		Run: g.spec.Run, Path: path, Tenant: g.spec.Tenant, Task: g.spec.Task, Workspace: g.spec.Workspace, Account: g.account,
		Brief: asGiven(task.Brief), Limits: g.limitsToInherit().Lower(task.Limits),
		Seed: sha256.Sum256(append(g.spec.Seed[:], path...)), Attempt: g.spec.Attempt, Redo: g.spec.Redo,
	}
	spec.Brief.Common = cmp.Or(spec.Brief.Common, g.spec.Brief.Common)
	use, passOn, err := parseAllowed(task.Allow, nil, task.PassOn)
	if err != nil {
		return spec, abi.Errorf(abi.BadRequest, "%v", err)
	}
	if spec.Artifacts, err = g.artifactsFor(x, spec.Brief.Resources); err != nil {
		return spec, err
	}
	if task.Fork {
		if spec.Fork, spec.Echoes, err = g.fork(); err != nil {
			return spec, err
		}
	}
	if err := x.burn(inheritedSize(spec)); err != nil {
		return spec, err
	}
	spec.Work = g.nameWork(task, spec)
	earlier := g.past.of(spec)
	// After a takeover, a request that was answered in this attempt has had its approval.
	if approved := x.taped != nil && g.tape.attempt == g.spec.Attempt; earlier == nil && !approved {
		if err := g.approveTask(x, task); err != nil {
			return spec, err
		}
	}
	var isOwnCode bool
	if spec.Agent, isOwnCode, err = g.resolve(task.Agent); err != nil {
		return spec, err
	}
	if isOwnCode || earlier != nil && earlier.last().spec.Kin != nil {
		spec.Kin = g.kin()
	}
	spec.Use, spec.PassOn = g.usableBy(spec.Kin != nil).Narrow(use), g.passOn.Narrow(passOn)
	if earlier != nil {
		return spec, earlier.recognise(&spec)
	}
	if readable, _, err := authorityOf(spec); err == nil {
		return spec, g.pin(x, readable, spec.Brief.Resources)
	}
	return spec, nil
}

func (g *gate) limitsToInherit() abi.Limits {
	limits := g.limits
	if limits.Depth--; limits.Depth <= 0 {
		limits.Depth = abi.None
	}
	return limits
}

// usableBy keeps an agent from using what it may only pass on, by passing it to itself.
func (g *gate) usableBy(isOwnCode bool) host.Grants {
	if !isOwnCode || len(g.passOn) == 0 {
		return g.passOn
	}
	if len(g.spec.Use) == 0 {
		return nil
	}
	// This narrows by all the lists at once. Each call of Narrow would copy those before.
	return slices.Concat(g.spec.Use, g.passOn[1:])
}

// nameWork names a task by what it asks, so that a later attempt knows it under
// any handle. Limits are left out, since a parent may derive them from its budget.
func (g *gate) nameWork(task abi.Task, spec Spec) string {
	if g.journal == nil {
		return ""
	}
	task.Limits, task.Brief = abi.Limits{}, spec.Brief
	parts := []any{g.spec.Work, task}
	if spec.Fork != nil {
		parts = append(parts, spec.Fork.Messages, spec.Fork.Tools)
	}
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(parts)
	request := hex.EncodeToString(hash.Sum(nil)[:16])
	return request + "-" + strconv.Itoa(g.repeats[request])
}

// countWork numbers the children that have the very same task.
func (g *gate) countWork(work string, change int) {
	request, _, named := strings.Cut(work, "-")
	if !named {
		return
	}
	if g.repeats == nil {
		g.repeats = map[string]int{}
	}
	g.repeats[request] += change
}

// inheritedSize is what a spec holds of artifacts and of its parent's history.
func inheritedSize(spec Spec) int64 {
	size := artifactsSize(spec.Artifacts)
	if spec.Fork != nil {
		size += chatSize(spec.Fork)
	}
	for _, echo := range spec.Echoes {
		size += int64(len(echo))
	}
	return size
}
