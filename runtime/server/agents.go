package server

import (
	"net/http"
	"slices"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/tenant"
)

type tenantInfo struct {
	Name       string          `json:"name"`
	Ceilings   ceilings        `json:"ceilings"`
	Workspaces []string        `json:"workspaces"`
	Budget     tenant.Spending `json:"budget"`
	CanRun     bool            `json:"can_run"`
}

type ceilings struct {
	runtime.Grants
	Limits    abi.Limits `json:"limits"`
	MaxRuns   int        `json:"max_runs"`
	MaxAgents int        `json:"max_agents"`
}

type agentList struct {
	Agents []tenant.Agent `json:"agents"`
}

func (s *Server) getTenant(c *call) (tenantInfo, error) {
	t := c.tenant
	info := tenantInfo{Name: t.Name, Ceilings: ceilings{t.Grants, t.Limits, t.MaxRuns, t.MaxAgents}, CanRun: s.runtime != nil}
	info.Workspaces = slices.DeleteFunc(slices.Concat(s.options.Workspaces, t.Workspaces), func(name string) bool { return !t.MayUse(name) })
	info.Workspaces = list(slices.Compact(slices.Sorted(slices.Values(info.Workspaces))))
	spending, err := s.tenants.Spending(c, t.Name)
	info.Budget = spending
	return info, err
}

func (s *Server) listAgents(c *call) (agentList, error) {
	agents, err := s.tenants.Agents(c, c.tenant.Name)
	return agentList{list(agents)}, err
}

func (s *Server) getAgent(c *call) (tenant.Agent, error) {
	return s.tenants.Agent(c, c.tenant.Name, c.request.PathValue("name"))
}

func (s *Server) putAgent(c *call) (tenant.Agent, error) {
	file, err := s.body(c, uploads, s.tenants.MaxUpload())
	if err != nil {
		return tenant.Agent{}, err
	}
	agent, _, err := s.tenants.Upload(c, c.tenant.Name, c.request.PathValue("name"), file)
	return agent, err
}

func (s *Server) deleteAgent(c *call) error {
	err := s.tenants.Delete(c, c.tenant.Name, c.request.PathValue("name"))
	if err == nil {
		c.begin(http.StatusNoContent, "")
	}
	return err
}
