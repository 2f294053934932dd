package mcpserver

import (
	"context"
	"crypto/rand"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
)

// A prompt is a form for the client's user.
type prompt struct {
	form *mcp.ElicitParams
	// wanted ends when the run no longer waits for it.
	wanted context.Context
	// filled has room for the one reply, which is nil if there was none.
	filled chan *mcp.ElicitResult
}

// put returns the form's values, if the user accepts it. It says whether the user was reached at all.
func (r *run) put(ctx context.Context, message string, fields object, required []string) (values object, reached bool) {
	if r.prompts == nil {
		return nil, false
	}
	select {
	case r.turn <- struct{}{}:
		defer func() { <-r.turn }()
	case <-ctx.Done():
		return nil, true
	}
	ctx, cancel := context.WithTimeout(ctx, r.server.options.Patience)
	defer cancel()
	p := &prompt{wanted: ctx, filled: make(chan *mcp.ElicitResult, 1), form: &mcp.ElicitParams{
		Mode: "form", Message: spelledOut(message), RequestedSchema: object{"type": "object", "properties": fields, "required": required},
	}}
	for offer := r.prompts; ; offer = nil {
		select {
		case offer <- p:
		case <-ctx.Done():
			return nil, false
		case filled := <-p.filled:
			if filled == nil || filled.Action != "accept" {
				return nil, filled != nil
			}
			return filled.Content, true
		}
	}
}

// ask returns no answers unless it has them all, and the run then ends as needs_input.
func (r *run) ask(ctx context.Context, asking abi.Result) (answers []string, _ error) {
	var message strings.Builder
	fmt.Fprintf(&message, "The agent %s asks:\n", r.name)
	fields, names := object{}, []string{}
	for i, question := range asking.Questions {
		// Clients show the fields in the order of their names.
		name := fmt.Sprintf("answer_%0*d", len(fmt.Sprint(len(asking.Questions))), i+1)
		fields[name] = object{"type": "string", "title": fmt.Sprint("Answer ", i+1), "description": clip(question, 200)}
		names = append(names, name)
		fmt.Fprintf(&message, "\n%d. %s", i+1, question)
	}
	values, _ := r.put(ctx, message.String(), fields, names)
	for _, name := range names {
		answer, given := values[name].(string)
		if !given {
			return nil, nil
		}
		answers = append(answers, answer)
	}
	return answers, nil
}

// approve never leaves the choice to the client's model, which could then widen its own grants.
func (r *run) approve(ctx context.Context, approval runtime.Approval) bool {
	// Encoded anew, the arguments are on one line, with no padding to push a part out of sight.
	args, err := abi.Encode(approval.Args)
	if err != nil {
		return false
	}
	message := fmt.Sprintf("The agent %q, working for the tool %s, wants to call %s with:\n\n%s", approval.Agent, r.name, approval.Tool, args)
	// A client may accept a form that has no fields by itself.
	fields := object{"approve": object{"type": "boolean", "title": "Allow this one call", "default": false}}
	values, reached := r.put(ctx, message, fields, []string{"approve"})
	if !reached {
		r.unasked.Add(1)
	}
	return values["approve"] == true
}

// A parking is a run between two calls of a sessionless client.
type parking struct {
	run    *run
	prompt *prompt
	// keep stops the run from being given up.
	keep func() bool
}

const promptKey = "form"

// park cancels the run if the client does not come back, since nobody would get its result.
func (t *tool) park(r *run, p *prompt) *mcp.CallToolResult {
	s, state := t.server, rand.Text()
	s.mu.Lock()
	defer s.mu.Unlock()
	waiting, giveUp := context.WithTimeout(s.closing, s.options.Patience)
	stop := context.AfterFunc(waiting, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.parked, state)
		r.cancel()
	})
	s.parked[state] = &parking{r, p, func() bool { defer giveUp(); return stop() }}
	return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{promptKey: p.form}, RequestState: state}
}

// unpark takes each state only once, so that a reply cannot serve for another prompt.
func (t *tool) unpark(params *mcp.CallToolParamsRaw) (*run, error) {
	s := t.server
	s.mu.Lock()
	defer s.mu.Unlock()
	parked := s.parked[params.RequestState]
	if parked == nil || parked.run.tool != t || !parked.keep() {
		return nil, abi.Failf(abi.InvalidBrief, "no run is waiting for this reply: it has been given already, or it came too late")
	}
	delete(s.parked, params.RequestState)
	filled, _ := params.InputResponses[promptKey].(*mcp.ElicitResult)
	parked.prompt.filled <- filled
	return parked.run, nil
}
