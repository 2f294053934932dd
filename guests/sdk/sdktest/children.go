package sdktest

import (
	"slices"

	"github.com/airlock/airlock/abi"
)

type child struct {
	task abi.Task
	// result is the last that the child gave, with the content of its artifacts.
	result abi.Result
}

func (s *session) delegate(request *abi.Request) (any, error) {
	for _, task := range request.Tasks {
		if s.Agents[task.Agent] == nil || task.Fork && s.Agents[""] == nil {
			return nil, abi.Errorf(abi.Denied, "this agent holds no grant to delegate to %q, or to fork", task.Agent)
		}
	}
	var results []abi.Result
	var handles []int
	for _, task := range request.Tasks {
		s.children = append(s.children, &child{task: task})
		handle := len(s.children)
		results, handles = append(results, s.runChild(handle)), append(handles, handle)
		if request.Op == abi.OpSpawn {
			s.finished = append(s.finished, abi.WaitReply{Handle: handle, Result: results[len(results)-1]})
		}
	}
	if request.Op == abi.OpSpawn {
		return handles, nil
	}
	return results, nil
}

// runChild returns the result as a parent sees it.
func (s *session) runChild(handle int) abi.Result {
	c := s.children[handle-1]
	result := s.Agents[c.task.Agent](c.task)
	if result.Status == "" && len(result.Questions) > 0 {
		result.Status = abi.NeedsInput
	}
	result.Agent, result.Handle, result.Status = c.task.Agent, handle, statusOf(result)
	result.OK = result.Status == abi.Done || result.Status == abi.Empty
	c.result, result.Artifacts = result, nil
	for _, artifact := range c.result.Artifacts {
		result.Artifacts = append(result.Artifacts, abi.Artifact{Name: artifact.Name, Bytes: int64(len(artifact.Content))})
	}
	return result
}

func (s *session) wait() (abi.WaitReply, error) {
	if len(s.finished) == 0 {
		return abi.WaitReply{}, abi.Errorf(abi.NotFound, "there is no spawned child to wait for")
	}
	next := s.finished[0]
	s.finished = s.finished[1:]
	return next, nil
}

func (s *session) child(handle int) (*child, error) {
	if handle < 1 || handle > len(s.children) {
		return nil, abi.Errorf(abi.NotFound, "there is no child %d", handle)
	}
	return s.children[handle-1], nil
}

// steer answers or cancels. A child counts as running until it has been waited for.
func (s *session) steer(request *abi.Request) error {
	c, err := s.child(request.Handle)
	if err != nil {
		return err
	}
	running := slices.IndexFunc(s.finished, func(reply abi.WaitReply) bool { return reply.Handle == request.Handle })
	switch {
	case request.Op == abi.OpCancel:
		if running >= 0 || c.result.Status == abi.NeedsInput {
			c.result = abi.Result{Agent: c.task.Agent, Handle: request.Handle, Status: abi.Failed, Failure: abi.Failf(abi.Cancelled, "its parent cancelled it")}
		}
		if running >= 0 {
			s.finished[running].Result = c.result
		}
	case running >= 0 || c.result.Status != abi.NeedsInput || len(request.Answers) != len(c.result.Questions):
		return abi.Errorf(abi.BadRequest, "the child %d is not waiting for %d answers", request.Handle, len(request.Answers))
	default:
		c.task.Brief.Facts = slices.Concat(c.task.Brief.Facts, request.Answers)
		s.finished = append(s.finished, abi.WaitReply{Handle: request.Handle, Result: s.runChild(request.Handle)})
	}
	return nil
}
