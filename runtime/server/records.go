package server

import (
	"mime"
	"net/http"
	"path"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/journal/view"
	"github.com/airlock/airlock/runtime/store"
)

type frameList struct {
	Frames []*view.Frame `json:"frames"`
}

type workLog struct {
	Log []view.LogEntry `json:"log"`
}

type evidenceList struct {
	Evidence []view.Citation `json:"evidence"`
}

func (s *Server) tree(c *call) (*view.Run, error) {
	if !c.run.begun() {
		stub := c.run.summary()
		return &view.Run{ID: stub.ID, Tenant: stub.Tenant, Task: stub.Task, Started: stub.Time, Agents: []*view.Agent{}}, nil
	}
	tree, err := view.Open(c, s.store, c.run.id)
	if err != nil {
		return nil, err
	}
	tree.SetRunning(c.run.journalled.Status == store.Running || c.run.open() && tree.Attempts > c.run.journalled.Attempts)
	// The journal says "cancelled" also of an attempt that the server stopped, and will take up again.
	if c.run.journalled.Reason == abi.Cancelled && c.run.listens() {
		for _, agent := range tree.Agents {
			if agent.Failure != nil && agent.Failure.Reason == abi.Cancelled {
				agent.Status, agent.Failure = view.Interrupted, nil
				agent.Last().Status, agent.Last().Failure = view.Interrupted, nil
			}
		}
	}
	return tree, nil
}

func (s *Server) record(c *call) (*view.Record, error) {
	tree, err := s.tree(c)
	if err != nil {
		return nil, err
	}
	agent := tree.Agent(c.request.PathValue("path"))
	if agent == nil {
		return nil, refuse(notFound, "the run has no agent at %.40q", c.request.PathValue("path"))
	}
	index, err := number("record", c.query("record"), len(agent.Records)-1)
	if err != nil {
		return nil, err
	}
	if index >= len(agent.Records) {
		return nil, refuse(notFound, "the agent has no record %d: it has %d, which count from 0", index, len(agent.Records))
	}
	return agent.Records[index], nil
}

func (s *Server) result(c *call) (abi.Result, error) {
	record, err := s.record(c)
	if err != nil {
		return abi.Result{}, err
	}
	result, err := record.Result(c)
	result.Status, result.Failure = record.Status, record.Failure
	return result, err
}

func (s *Server) frames(c *call) (frameList, error) {
	record, err := s.record(c)
	if err != nil {
		return frameList{}, err
	}
	frames, err := record.Frames(c)
	return frameList{list(frames)}, err
}

func (s *Server) frame(c *call) (*view.Detail, error) {
	record, err := s.record(c)
	if err != nil {
		return nil, err
	}
	n, err := number("the frame", c.request.PathValue("n"), 0)
	if err != nil {
		return nil, err
	}
	if n >= record.FrameCount {
		return nil, refuse(notFound, "the agent has no frame %d: it has %d, which count from 0", n, record.FrameCount)
	}
	return record.Frame(c, n)
}

func (s *Server) workLog(c *call) (log workLog, _ error) {
	record, err := s.record(c)
	if err != nil {
		return log, err
	}
	for entry, err := range record.Log(c) {
		if err != nil {
			return log, err
		}
		log.Log = append(log.Log, entry)
	}
	return workLog{list(log.Log)}, nil
}

func (s *Server) evidence(c *call) (evidenceList, error) {
	record, err := s.record(c)
	if err != nil {
		return evidenceList{}, err
	}
	citations, err := record.Evidence(c)
	return evidenceList{list(citations)}, err
}

// artifact is always a download, since an agent chose its name and its content.
func (s *Server) artifact(c *call) error {
	record, err := s.record(c)
	if err != nil {
		return err
	}
	artifacts, err := record.Artifacts(c)
	if err != nil {
		return err
	}
	name := c.request.PathValue("artifact")
	for _, artifact := range artifacts {
		if artifact.Name == name {
			c.writer.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": path.Base(name)}))
			c.sendWhole(http.StatusOK, bytesMedia, []byte(artifact.Content))
			return nil
		}
	}
	return refuse(notFound, "the agent has no artifact %.80q", name)
}
