package sdk

import (
	"slices"

	"github.com/airlock/airlock/abi"
)

// Delegate runs children in parallel, and returns their results in order. A
// child that fails or asks a question is a result, not an error.
func (r *Run) Delegate(tasks ...abi.Task) ([]abi.Result, error) {
	if len(tasks) == 0 {
		return nil, nil
	}
	return request[[]abi.Result](r, abi.Request{Op: abi.OpDelegate, Tasks: tasks})
}

// Spawn starts children, and returns a handle for each. Any that still run
// when the agent returns are cancelled.
func (r *Run) Spawn(tasks ...abi.Task) (handles []int, err error) {
	if len(tasks) == 0 {
		return nil, nil
	}
	return request[[]int](r, abi.Request{Op: abi.OpSpawn, Tasks: tasks})
}

// Wait returns the next spawned or answered child to finish, or to ask a question.
// The children of a [Plan] are left to it.
func (r *Run) Wait() (handle int, result abi.Result, err error) {
	reply, err := r.waitFor(func(handle int) bool { return !r.planned[handle] })
	return reply.Handle, reply.Result, err
}

// waitFor keeps the results of other children for whoever waits for them.
func (r *Run) waitFor(wanted func(handle int) bool) (abi.WaitReply, error) {
	for i, reply := range r.arrived {
		if wanted(reply.Handle) {
			r.arrived = slices.Delete(r.arrived, i, i+1)
			return reply, nil
		}
	}
	for {
		reply, err := request[abi.WaitReply](r, abi.Request{Op: abi.OpWait})
		if err != nil || wanted(reply.Handle) {
			return reply, err
		}
		r.arrived = append(r.arrived, reply)
	}
}

// Answer lets a child whose result was needs_input go on from where it asked.
// [Run.Wait] returns its next result.
func (r *Run) Answer(handle int, answers ...string) error {
	_, err := request[struct{}](r, abi.Request{Op: abi.OpAnswer, Handle: handle, Answers: answers})
	return err
}

// Cancel stops a child and its descendants. Unless the child has been waited for
// since it last started or was answered, [Run.Wait] still returns its result.
func (r *Run) Cancel(handle int) error {
	_, err := request[struct{}](r, abi.Request{Op: abi.OpCancel, Handle: handle})
	return err
}

// Pin gives resources the versions that they have now, for a task that starts
// later. The host pins the resources of a task that starts at once.
func (r *Run) Pin(resources ...abi.Resource) ([]abi.Resource, error) {
	if len(resources) == 0 {
		return nil, nil
	}
	return request[[]abi.Resource](r, abi.Request{Op: abi.OpPin, Resources: resources})
}
