package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/pflag"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/cmd/airlock/internal/catalog"
	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/registry"
	"github.com/airlock/airlock/runtime/signature"
)

const waiverFlag = "allow-untrusted"

var errNowhereToPull = errors.New("there is nowhere to keep a pulled agent: set AIRLOCK_HOME")

// A demand says what a pulled agent's signer must be. A wrong signature is refused under each.
type demand int

const (
	mustBeTrusted demand = iota
	trustWaived
	// onlyLooking takes any signer, but pins only what could run with no waiver or consent.
	onlyLooking
)

type pullFlags struct{ waived, plainHTTP bool }

func (f *pullFlags) register(flags *pflag.FlagSet) {
	flags.BoolVar(&f.waived, waiverFlag, false, "use a pulled agent that is unsigned, or signed by a key that you do not trust")
	registerPlainHTTP(flags, &f.plainHTTP)
}

func (f *pullFlags) demand() demand {
	if f.waived {
		return trustWaived
	}
	return mustBeTrusted
}

func registerPlainHTTP(flags *pflag.FlagSet, plainHTTP *bool) {
	flags.BoolVar(plainHTTP, "plain-http", false, "talk to the agent's registry without TLS")
}

func withPlainHTTPHint(err error) error {
	if errors.Is(err, registry.ErrPlainHTTP) {
		return fmt.Errorf("%w. To go on all the same, add --plain-http", err)
	}
	return err
}

// A puller gets agents from registries and from the cache, and holds them to the user's keys.
type puller struct {
	home   home
	client registry.Client
	stderr io.Writer
	// timeout, if it is above zero, is the --timeout of a run that waits for the download.
	timeout time.Duration
}

// pullAs makes the flags count for the agent that the user has named, and for no child of it.
func (e environment) pullAs(entry *catalog.Entry, d demand, plainHTTP bool) {
	if entry.Pull == nil {
		return
	}
	p := e.puller
	p.client.PlainHTTP = plainHTTP
	entry.Pull = func(ref registry.Reference) (*registry.Artifact, error) { return p.use(ref, d) }
}

func (p puller) useTrusted(ref registry.Reference) (*registry.Artifact, error) {
	return p.use(ref, mustBeTrusted)
}

// usePinned is useTrusted without the network.
func (p puller) usePinned(ref registry.Reference) (*registry.Artifact, error) {
	if _, err := p.cache().Pinned(ref); errors.Is(err, registry.ErrNotPinned) {
		return nil, err
	}
	return p.useTrusted(ref)
}

// use returns what ref is pinned to. Only its first use needs the network.
func (p puller) use(ref registry.Reference, d demand) (*registry.Artifact, error) {
	if p.home == "" {
		return nil, errNowhereToPull
	}
	artifact, err := p.cache().Get(ref)
	isNew := errors.Is(err, registry.ErrNotPinned)
	if isNew {
		artifact, err = p.download(ref)
	}
	if err != nil {
		return nil, err
	}
	switch err := p.checkTrust(ref.String(), artifact.Signer, d); {
	case d == onlyLooking && errors.Is(err, abi.InvalidModule):
		return artifact, nil
	case err != nil:
		return nil, err
	case !isNew:
	case !p.showChanges(ref, artifact):
		return artifact, p.pin(ref, artifact)
	case d != onlyLooking:
		return nil, abi.Failf(abi.InvalidModule, "%s is an update that needs your consent: first run 'airlock pull %[1]s'", ref)
	}
	return artifact, nil
}

func (p puller) cache() registry.Cache {
	return registry.Cache{Dir: p.home.path("pulled"), MaxModule: p.client.MaxModule}
}

// download listens for signals itself, since a catalog reads its agents with no context.
func (p puller) download(ref registry.Reference) (*registry.Artifact, error) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if p.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, p.timeout)
		defer cancel()
	}
	artifact, err := p.client.Pull(ctx, ref)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return nil, fmt.Errorf("%s was not pulled within %s: raise --timeout, or first run 'airlock pull %[1]s'", ref, p.timeout)
	}
	return artifact, withPlainHTTPHint(err)
}

func (p puller) pin(ref registry.Reference, artifact *registry.Artifact) error {
	signer, err := p.home.signer(artifact.Signer)
	if err == nil {
		err = p.cache().Pin(ref, artifact)
	}
	if err == nil {
		display.Notice(p.stderr, "%s is pinned to %s, signed by %s.", ref, artifact.Reference, signer)
	}
	return err
}

func (p puller) checkTrust(subject string, key signature.Key, d demand) error {
	signer, err := p.home.signer(key)
	switch {
	case err != nil || signer != nil && signer.Trusted:
		return err
	case d == trustWaived:
		display.Notice(p.stderr, "%s is signed by %s, and is used because of --%s.", subject, signer, waiverFlag)
		return nil
	}
	return abi.Failf(abi.InvalidModule, "a pulled agent needs a trusted signature, or --%s. %s", waiverFlag, distrust(subject, signer))
}

// checkRecordedTrust holds the pulled agents of a stopped run to today's keys. They
// go on with their recorded code, whatever is pinned now, so it is their signers that count.
func (s *session) checkRecordedTrust(run stoppedRun) error {
	root, _ := catalog.PublisherOf(run.spec.Agent.ID)
	checked := map[catalog.Publisher]bool{}
	for _, record := range run.records {
		var spec struct{ Agent struct{ ID string } }
		if err := json.Unmarshal(record.Start.Spec, &spec); err != nil {
			return fmt.Errorf("the run %s is damaged: %w", run.id, err)
		}
		publisher, isPulled := catalog.PublisherOf(spec.Agent.ID)
		if !isPulled || checked[publisher] {
			continue
		}
		d := mustBeTrusted
		if checked[publisher] = true; publisher == root {
			d = s.pull.demand()
		}
		if err := s.puller.checkTrust(publisher.Repository, publisher.Signer, d); err != nil {
			return err
		}
	}
	return nil
}

// outOfReach tells the agents to which no instance of a run can delegate.
func outOfReach(allowed runtime.RunOptions) func(name string) bool {
	var grants []host.Grant
	for _, list := range [][]string{allowed.Allow, allowed.Ask, allowed.PassOn} {
		parsed, _ := host.ParseGrants(list) // the run refuses a bad one
		grants = append(grants, parsed...)
	}
	scope := host.Grants{grants}.Scope(host.AgentGrant)
	return func(name string) bool {
		return !scope.Allows(func(pattern string) bool { return pattern == name || pattern == "*" })
	}
}
