package server

import (
	"net/http"
	"reflect"
	"strings"

	"github.com/airlock/airlock/runtime"
)

const (
	jsonMedia   = "application/json"
	bytesMedia  = "application/octet-stream"
	eventsMedia = "text/event-stream"

	runPath   = "/v1/runs/{id}"
	agentPath = runPath + "/agents/{path}"
)

// A route is all that the server, its OpenAPI document and its tests know of one.
type route struct {
	method, path, name, summary string
	query, headers              []string
	takes, gives                payload
	status                      int
	// runs says that it needs a runtime, and large that it reads as much as a run or a memory has.
	runs, large bool
	handle      func(*Server, *call) error
}

// A payload is a body. shape is nil for plain bytes.
type payload struct {
	media string
	shape reflect.Type
}

func (r route) public() bool { return !strings.HasPrefix(r.path, "/v1/") }

func routes() []route {
	return []route{
		giving("GET /healthz", "health", "Say whether the server takes requests", (*Server).health),
		giving("GET /openapi.json", "describe", "Get this document", (*Server).document),
		giving("GET /v1/tenant", "getTenant", "Get the token's tenant, with its ceilings and budget", (*Server).getTenant),

		giving("GET /v1/agents", "listAgents", "List the agents that the tenant can run", (*Server).listAgents),
		giving("GET /v1/agents/{name}", "getAgent", "Describe an agent", (*Server).getAgent).running(),
		giving("PUT /v1/agents/{name}", "putAgent", "Upload a WebAssembly module or a Markdown agent", (*Server).putAgent).running().takingBytes(),
		plain("DELETE /v1/agents/{name}", "deleteAgent", "Delete an uploaded agent", payload{}, (*Server).deleteAgent).running().with(http.StatusNoContent),

		taking("POST /v1/runs", "startRun", "Start a run", (*Server).startRun).running().with(http.StatusAccepted).reading(idempotencyKey),
		giving("GET /v1/runs", "listRuns", "List runs, newest first", (*Server).listRuns, "task", "limit", "below").readingMuch(),
		giving("GET "+runPath, "getRun", "Get a run, with its result or what it waits for", (*Server).getRun, "wait"),
		taking("POST "+runPath+"/cancel", "cancelRun", "Cancel a run", (*Server).cancelRun).running(),
		taking("POST "+runPath+"/answer", "answerRun", "Answer a run's questions", (*Server).answerRun).running(),
		taking("POST "+runPath+"/approvals/{approval}", "decideApproval", "Approve or refuse a call", (*Server).decideApproval).running(),
		taking("POST "+runPath+"/resume", "resumeRun", "Go on with a run that failed or was cancelled", (*Server).resumeRun).running().with(http.StatusAccepted),
		plain("GET "+runPath+"/events", "followRun", "Follow a run as server-sent events",
			payload{eventsMedia, reflect.TypeFor[runtime.Event]()}, (*Server).followRun).reading("Last-Event-ID"),

		giving("GET "+runPath+"/tree", "getTree", "Get the tree of a run's agents", (*Server).tree).readingMuch(),
		giving("GET "+runPath+"/flow", "getFlow", "Get what passed between a run's agents through memory", (*Server).flow).readingMuch(),
		giving("GET "+agentPath+"/result", "getResult", "Get an agent's result, or its last checkpoint", (*Server).result, "record").readingMuch(),
		giving("GET "+agentPath+"/frames", "listFrames", "List an agent's requests", (*Server).frames, "record").readingMuch(),
		giving("GET "+agentPath+"/frames/{n}", "getFrame", "Get one request and its reply", (*Server).frame, "record").readingMuch(),
		giving("GET "+agentPath+"/log", "getLog", "Get an agent's work log", (*Server).workLog, "record").readingMuch(),
		giving("GET "+agentPath+"/evidence", "getEvidence", "Get an agent's evidence beside its sources", (*Server).evidence, "record").readingMuch(),
		plain("GET "+agentPath+"/artifacts/{artifact...}", "getArtifact", "Download an artifact", payload{media: bytesMedia}, (*Server).artifact, "record").readingMuch(),

		giving("GET /v1/memory/entries", "listEntries", "List what agents have remembered", (*Server).entries, "task", "run").readingMuch(),
		giving("GET /v1/memory/proposals", "listProposals", "List the changes to long-term memory that await a verdict", (*Server).proposals, "task", "run").readingMuch(),
		taking("POST /v1/memory/proposals/{proposal}", "decideProposal", "Accept or reject a proposal", (*Server).decideProposal),
	}
}

// plain is a route whose handler writes its own reply.
func plain(pattern, name, summary string, gives payload, handle func(*Server, *call) error, query ...string) route {
	method, path, _ := strings.Cut(pattern, " ")
	return route{method: method, path: path, name: name, summary: summary, query: query, gives: gives, status: http.StatusOK, handle: handle}
}

// giving is a route that replies with JSON.
func giving[Out any](pattern, name, summary string, handle func(*Server, *call) (Out, error), query ...string) route {
	return plain(pattern, name, summary, payload{jsonMedia, reflect.TypeFor[Out]()}, func(s *Server, c *call) error {
		out, err := handle(s, c)
		if err != nil {
			return err
		}
		return s.reply(c, c.route.status, out)
	}, query...)
}

// taking is a route that also reads JSON. No body counts as an empty object.
func taking[In, Out any](pattern, name, summary string, handle func(*Server, *call, In) (Out, error)) route {
	r := giving(pattern, name, summary, func(s *Server, c *call) (none Out, _ error) {
		var in In
		body, err := s.body(c, largeBodies, s.options.MaxBody)
		if err != nil {
			return none, err
		}
		if len(body) > 0 {
			if err := decode(body, &in); err != nil {
				return none, err
			}
		}
		return handle(s, c, in)
	})
	r.takes = payload{jsonMedia, reflect.TypeFor[In]()}
	return r
}

func (r route) running() route                  { r.runs = true; return r }
func (r route) readingMuch() route              { r.large = true; return r }
func (r route) with(status int) route           { r.status = status; return r }
func (r route) reading(headers ...string) route { r.headers = headers; return r }
func (r route) takingBytes() route              { r.takes = payload{media: bytesMedia}; return r }
