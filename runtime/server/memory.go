package server

import (
	"cmp"

	"github.com/airlock/airlock/host/memory"
)

type entryList struct {
	Entries []memory.Entry `json:"entries"`
}

type proposalList struct {
	Proposals []memory.Proposal `json:"proposals"`
}

type proposalVerdict struct {
	Accept *bool `json:"accept"`
}

func (c *call) memoryFilter() memory.Filter {
	filter := memory.Filter{Tenant: c.tenant.Name, Task: c.query("task")}
	if c.run != nil {
		filter.Run, filter.Task = c.run.id, cmp.Or(filter.Task, c.run.summary().Task)
	}
	return filter
}

func (s *Server) flow(c *call) (memory.Graph, error) {
	log, err := s.memory.Log(c, c.memoryFilter())
	graph := memory.GraphOf(log)
	return memory.Graph{Nodes: list(graph.Nodes), Edges: list(graph.Edges)}, err
}

func (s *Server) entries(c *call) (entryList, error) {
	entries, err := s.memory.List(c, c.memoryFilter(), "")
	return entryList{list(entries)}, err
}

func (s *Server) proposals(c *call) (proposalList, error) {
	proposals, err := s.memory.Pending(c, c.memoryFilter())
	return proposalList{list(proposals)}, err
}

func (s *Server) decideProposal(c *call, given proposalVerdict) (none memory.Proposal, _ error) {
	id, verdict := c.request.PathValue("proposal"), memory.Rejected
	switch {
	case !isName(id):
		return none, refuse(notFound, "there is no proposal %.40q", id)
	case given.Accept == nil:
		return none, refuse(badRequest, `the body must say "accept": true or false`)
	case *given.Accept:
		verdict = memory.Accepted
	}
	return s.memory.Decide(c, c.tenant.Name, id, verdict)
}
