package mcpserver

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/journal"
)

// check refuses a brief that comes with answers, since it would be dropped.
func (a arguments) check() error {
	brief, _ := json.Marshal(a.brief())
	none, _ := json.Marshal(abi.Brief{})
	switch {
	case a.RunID == "" && len(a.Answers) > 0:
		return abi.Failf(abi.InvalidBrief, "answers need the run_id of the result that had the questions")
	case a.RunID != "" && !slices.Equal(brief, none):
		return abi.Failf(abi.InvalidBrief, "a run keeps its first brief, so give only run_id and answers")
	}
	return nil
}

// recorded returns how a run of this tool ended. The store has other runs too, which are not the client's.
func (t *tool) recorded(ctx context.Context, agent abi.Agent, id string) (abi.Result, error) {
	unknown := abi.Failf(abi.InvalidBrief, "%s has no finished run %.40q", t.name, id)
	if t.server.options.Journal == nil {
		return abi.Result{}, unknown
	}
	records, err := t.server.options.Journal.Records(ctx, id)
	if err != nil && !errors.Is(err, journal.ErrNotFound) {
		return abi.Result{}, err
	}
	var root journal.Record
	for _, record := range records {
		if record.Start.Path == records[0].Start.Path {
			root = record
		}
	}
	var spec runtime.Spec
	if root.Ending == nil || json.Unmarshal(root.Start.Spec, &spec) != nil || !sameAgent(spec.Agent, agent) ||
		spec.Tenant != t.Run.Tenant || spec.Task != t.Run.Task || spec.Workspace != t.Run.Workspace {
		return abi.Result{}, unknown
	}
	return root.Ending.Result, nil
}

func sameAgent(a, b abi.Agent) bool {
	// Encoding makes a config read as it does once it has been recorded.
	identity := func(agent abi.Agent) []byte {
		encoded, _ := json.Marshal(abi.Agent{
			ID: agent.ID, Module: agent.Module, Entry: agent.Entry, Config: agent.Config, Manifest: abi.Manifest{Name: agent.Manifest.Name},
		})
		return encoded
	}
	return slices.Equal(identity(a), identity(b))
}

// goOn resumes a run that ended with questions. What it has done so far is replayed at no cost.
func (r *run) goOn(ctx context.Context, agent abi.Agent, answers []string, options runtime.RunOptions) (abi.Result, error) {
	last, err := r.recorded(ctx, agent, r.id)
	switch {
	case err != nil:
		return abi.Result{}, err
	case last.Status != abi.NeedsInput:
		return abi.Result{}, abi.Failf(abi.InvalidBrief, "the run %s has no open question: its status is %s", r.id, last.Status)
	case len(answers) != len(last.Questions):
		return abi.Result{}, abi.Failf(abi.InvalidBrief, "give an answer for each question: the run has %d, and there are %d", len(last.Questions), len(answers))
	}
	r.unproven.Store(false)
	options.Answer = func(ctx context.Context, asking abi.Result) ([]string, error) {
		if given := answers; given != nil && slices.Equal(asking.Questions, last.Questions) {
			answers = nil
			return given, nil
		}
		return r.ask(ctx, asking)
	}
	result, err := r.server.runtime.Resume(ctx, r.id, options)
	if errors.Is(err, journal.ErrRunning) || errors.Is(err, journal.ErrSuperseded) {
		err = abi.Failf(abi.InvalidBrief, "the run %s is going on elsewhere", r.id)
	}
	return result, err
}

const artifactPrefix = "airlock://artifacts/"

var artifactTemplate = &mcp.ResourceTemplate{
	Name: "artifact", URITemplate: artifactPrefix + "{tool}/{run_id}/{name}", MIMEType: "text/plain",
	Description: "A text that an agent saved, because it is too long for a result.",
}

func (t *tool) artifactURI(run, name string) string {
	return artifactPrefix + t.name + "/" + run + "/" + strings.ReplaceAll(url.QueryEscape(name), "+", "%20")
}

func (s *Server) readArtifact(ctx context.Context, request *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	uri := request.Params.URI
	name, rest, _ := strings.Cut(strings.TrimPrefix(uri, artifactPrefix), "/")
	run, _, _ := strings.Cut(rest, "/")
	at := slices.IndexFunc(s.tools, func(t *tool) bool { return t.name == name })
	if at < 0 {
		return nil, mcp.ResourceNotFoundError(uri)
	}
	t := s.tools[at]
	var result abi.Result
	agent, err := t.Load(ctx)
	if err == nil {
		result, err = t.recorded(ctx, agent, run)
	}
	if err != nil && !errors.Is(err, abi.InvalidBrief) {
		return nil, t.failure(err).Failure
	}
	for _, artifact := range result.Artifacts {
		if t.artifactURI(run, artifact.Name) == uri {
			return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{URI: uri, MIMEType: "text/plain", Text: artifact.Content}}}, nil
		}
	}
	return nil, mcp.ResourceNotFoundError(uri)
}
