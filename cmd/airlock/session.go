package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/cmd/airlock/internal/catalog"
	"github.com/airlock/airlock/cmd/airlock/internal/display"
	"github.com/airlock/airlock/host/offline"
	"github.com/airlock/airlock/host/workspace"
	"github.com/airlock/airlock/internal/secret"
	"github.com/airlock/airlock/runtime"
)

// A session is one attempt at a run, from its set-up to its result.
type session struct {
	*runFlags
	outfit
	stdin          io.Reader
	stdout, stderr io.Writer
	// user is nil off a terminal.
	user *prompter

	choice
	files    *workspace.Workspace
	progress *display.Progress
	// chosen are the runtime's options, once they are complete.
	chosen runtime.Options

	// runID is known in advance only on a cluster, and attempt is the first whose progress is shown.
	runID   string
	attempt int
	// These are set for a run that is resumed.
	openQuestions []string
	changedSince  time.Time
	// toldResult says that a conversation has shown the result already.
	toldResult bool
}

func newSession(f *runFlags, stdin io.Reader, stdout, stderr io.Writer) *session {
	s := &session{runFlags: f, stdin: stdin, stdout: stdout, stderr: stderr, user: newPrompter(stderr)}
	s.models, s.notice = &f.model, func(format string, args ...any) {
		if s.progress == nil {
			s.plainNotice(format, args...)
		} else {
			s.progress.Pause(func() { s.plainNotice(format, args...) })
		}
	}
	return s
}

func (s *session) plainNotice(format string, args ...any) { display.Notice(s.stderr, format, args...) }

func (s *session) close() {
	// A pause would draw the progress again, once it has been closed.
	s.notice = s.plainNotice
	s.outfit.close()
}

func (s *session) run(ctx context.Context, args []string) (done display.Outcome, err error) {
	if err := s.checkPlace(); err != nil {
		return done, err
	}
	if err := s.findAgent(args[0]); err != nil {
		return done, err
	}
	if err := s.keepRun(); err != nil {
		return done, err
	}
	brief, err := s.readBrief(ctx, args[1:])
	if err != nil {
		return done, err
	}
	loader, allowed, err := s.prepare(ctx)
	if err != nil {
		return done, err
	}
	agent, err := s.loadAgent(ctx, loader)
	if err != nil {
		return done, err
	}
	if s.openConversation(ctx, &brief); brief.Goal == "" && len(brief.Input) == 0 {
		return done, errNoGoal
	}
	return s.outcome(s.runOrEstimate(ctx, loader.Runtime, s.chosen, agent, brief, allowed))
}

// prepare sets up the models, the grants, the tools and the runtime.
func (s *session) prepare(ctx context.Context) (_ *catalog.Loader, allowed runtime.RunOptions, err error) {
	s.noteSecrets(s.grants.env)
	s.chosen = s.options
	options := &s.chosen
	options.Limits = options.Limits.Or(s.found.Policy.Limits.Limits).Or(s.settings.Limits.Limits)
	if s.temporal != "" {
		return s.prepareRemote(ctx)
	}
	if err := s.chooseModels(options, s.found.Policy.Model, s.modelAlias()); err != nil {
		return nil, allowed, err
	}
	if options.Model.Name() == offline.Name {
		if err := s.refuseOffline(); err != nil {
			return nil, allowed, err
		}
		s.notice(offlineNotice)
	}
	if allowed, err = s.allowed(s.choice, s.grants); err != nil {
		return nil, allowed, err
	}
	s.noteUnasked(s.choice, s.grants)
	if err := s.openTools(ctx, allowed); err != nil {
		return nil, allowed, err
	}
	if allowed.Task, allowed.Answer = s.task, s.answer; s.store != nil {
		options.Journal, allowed.Note = s.store, s.noteOf(s.found, s.flags, s.output.proposes())
	}
	loader, err := s.startRuntime(*options)
	if err == nil {
		loader.OutOfReach = outOfReach(allowed)
	}
	return loader, allowed, err
}

func (s *session) outcome(result abi.Result, err error) (display.Outcome, error) {
	done := display.Outcome{
		Result: result, Recorded: s.store != nil, StoreFlag: storeFlagAgain(), Told: s.toldResult && result.OK,
		RetoldOutput: s.found.Origin == catalog.BuiltIn && !s.callsTools(),
	}
	if errors.Is(err, runtime.ErrUnpriced) {
		return done, s.explainUnpriced(s.chosen)
	} else if err != nil || s.files == nil {
		return done, err
	}
	return s.withChanges(done), nil
}

func (s *session) findAgent(argument string) (err error) {
	if s.environment, err = readEnvironment(s.grants.dir, s.options.MaxModule, s.stderr); err != nil {
		return err
	}
	s.puller.timeout = s.options.Limits.Timeout
	s.choice, err = s.choose(argument, s.pull)
	return err
}

func (s *session) readBrief(ctx context.Context, goal []string) (abi.Brief, error) {
	// A Markdown agent's instructions say what to do with a diff that is piped in.
	if len(goal) == 0 && s.source.Markdown != nil && len(s.brief.attach) > 0 && s.brief.file == "" {
		goal = []string{"Do your work on what is attached."}
	}
	brief, err := s.brief.read(ctx, goal, s.options.MaxBrief, s.stdin, s.stderr)
	if err == nil {
		err = s.takeOver(ctx, &brief)
	}
	if err == nil && brief.Goal == "" && len(brief.Input) == 0 && (!s.isOrchestrator() || !s.interactive()) {
		err = errNoGoal
	}
	if err == nil && s.output.failOn != "" && slices.ContainsFunc(brief.Resources, func(r abi.Resource) bool { return r.Content == "" && !r.Artifact }) {
		return brief, errors.New("an attachment is empty, as from a command that failed, and --fail-on would pass it")
	}
	if s.output.failOn != "" && len(brief.OutputSchema) == 0 && len(s.source.Manifest.OutputSchema) == 0 {
		brief.OutputSchema = json.RawMessage(display.FindingsSchema)
	}
	return brief, err
}

func (s *session) startRuntime(options runtime.Options) (_ *catalog.Loader, err error) {
	if options.Events, err = s.watch(); err != nil {
		return nil, err
	}
	if s.cluster != nil {
		s.follow(options.Events)
	}
	loader := &catalog.Loader{Catalog: s.catalog, Warn: func(entry *catalog.Entry, warning string) {
		s.progress.Pause(func() { display.Notice(s.stderr, "%s: %s", entry.Name, warning) })
	}}
	options.Resolver, options.Secrets, options.Approve = loader, s.secrets, s.approver()
	if loader.Runtime, err = s.newRuntime(options); err != nil {
		return nil, err
	}
	s.closers = append(s.closers, func() error { loader.Runtime.Close(); return nil })
	return loader, nil
}

func (s *session) loadAgent(ctx context.Context, loader *catalog.Loader) (abi.Agent, error) {
	agent, err := loader.Load(ctx, s.found)
	if err != nil || s.entry == "" && len(s.config) == 0 {
		return agent, err
	}
	if s.source.Module == nil || s.source.Markdown != nil {
		return agent, errors.New("--entry and --config are for .wasm files, other than those built from Markdown")
	}
	if sibling, isEntry := agent.Sibling(s.entry); isEntry && sibling.Entry != "" {
		agent = sibling
	}
	config := map[string]string{}
	maps.Copy(config, s.found.Policy.Config)
	for _, pair := range s.config {
		key, value, isPair := strings.Cut(pair, "=")
		if config[key] = value; !isPair {
			return agent, fmt.Errorf("--config %q is not of the form KEY=VALUE", pair)
		}
	}
	if agent.Entry = cmp.Or(s.entry, agent.Entry); len(config) > 0 {
		agent.Config, err = json.Marshal(config)
	}
	return agent, err
}

func (s *session) withChanges(done display.Outcome) display.Outcome {
	done.Changed = s.files.Changes()
	if s.output.proposes() {
		var err error
		if done.Patch, err = s.files.Patch(); err != nil && done.Failure == nil {
			done.OK, done.Status, done.Failure = false, abi.Failed, abi.Failf(abi.InvalidResult, "the changes make no patch: %v", err)
		}
		done.PatchHoldsSecret = secret.NewRedactor(s.secrets...).Text(string(done.Patch)) != string(done.Patch)
	}
	return done
}
