package memory

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/internal/timespan"
)

type writeTool struct{ *Memory }

func (writeTool) Spec() host.ToolSpec {
	return host.ToolSpec{Scoped: true, ToolDef: abi.ToolDef{
		Name: WriteTool,
		Description: "Saves a note under a key. To change, confirm or deprecate one, give its current version. " +
			"Layers: short (this run), working (this task), long (lasting, once reviewed).",
		Parameters: json.RawMessage(`{"type":"object","required":["key"],"properties":{"key":{"type":"string"},"text":{"type":"string"},` +
			`"version":{"type":"integer"},"action":{"enum":["write","confirm","deprecate"]},"layer":{"enum":["short","working","long"]},` +
			`"scope":{"enum":["private","task","global"]},"tags":{"type":"array","items":{"type":"string"}},` +
			`"priority":{"type":"integer","maximum":9},"expires_in":{"type":"string","description":"such as 2h or 30d"}}}`),
	}}
}

type writeArgs struct {
	Key       string   `json:"key"`
	Text      string   `json:"text"`
	Version   int64    `json:"version"`
	Action    Action   `json:"action"`
	Layer     Layer    `json:"layer"`
	Scope     Scope    `json:"scope"`
	Tags      []string `json:"tags"`
	Priority  int      `json:"priority"`
	ExpiresIn string   `json:"expires_in"`
}

// A receipt is what a writer learns.
type receipt struct {
	Key      string  `json:"key"`
	Layer    Layer   `json:"layer"`
	Scope    Scope   `json:"scope"`
	Version  int64   `json:"version,omitempty"`
	Proposal string  `json:"proposal,omitempty"`
	Verdict  Verdict `json:"verdict,omitempty"`
}

func (t writeTool) Call(ctx context.Context, call host.Call) (output host.Output, err error) {
	var args writeArgs
	if err := decodeArgs(call, WriteTool, &args); err != nil {
		return output, err
	}
	change, err := args.change(call, t.now())
	if err != nil {
		return output, err
	}
	done, made, err := t.submit(ctx, call, change)
	if err != nil {
		return output, err
	}
	ref := done.Entries[0]
	r := receipt{Key: ref.Key, Layer: ref.Layer, Scope: ref.Scope, Version: ref.Version}
	if done.Op == OpPropose {
		proposal, err := t.review(ctx, call, done.Proposal)
		if err != nil {
			return output, err
		}
		// A proposal is gone if the operator has forgotten its key.
		r.Version, r.Proposal, r.Verdict = proposal.Version, done.Proposal, cmp.Or(proposal.Verdict, Rejected)
	}
	if made.Status == Valid && call.Embed != nil {
		t.warn(noVectors, t.addVectors(ctx, call, maxEmbeddedBytes, made))
	}
	output.Text = r.String()
	output.Data, err = abi.Encode(r)
	return output, err
}

func (r receipt) String() string {
	subject := fmt.Sprintf("%q in %s memory", r.Key, kind{r.Layer, r.Scope})
	switch r.Verdict {
	case Pending:
		return fmt.Sprintf("The change to %s awaits review as proposal %s. Until it is accepted, no agent sees it.", subject, r.Proposal)
	case Rejected:
		return fmt.Sprintf("The change to %s was rejected.", subject)
	}
	return fmt.Sprintf("Done: %s is at version %d.", subject, r.Version)
}

func (a writeArgs) change(call host.Call, now time.Time) (c Change, err error) {
	c = Change{Action: cmp.Or(a.Action, Write), Key: a.Key, Base: a.Version, Content: Content{Text: a.Text, Tags: a.Tags, Priority: a.Priority}}
	places, err := reach(call, WriteTool, a.Layer, a.Scope)
	if err != nil {
		return c, err
	}
	c.Place = places[0]
	if a.ExpiresIn != "" {
		age, err := timespan.Parse(a.ExpiresIn)
		if err != nil {
			return c, abi.Errorf(abi.BadRequest, "expires_in: %v", err)
		}
		c.Expires = now.Add(age)
	}
	return c.checked(now)
}
