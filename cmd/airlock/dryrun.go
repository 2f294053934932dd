package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/budget"
	"github.com/airlock/airlock/runtime"
)

const dryRunField = "dry_run"

// runOrEstimate runs the agent or, under --dry-run, asks it what a run would take.
func (s *session) runOrEstimate(ctx context.Context, r *runtime.Runtime, options runtime.Options, agent abi.Agent, brief abi.Brief, allowed runtime.RunOptions) (result abi.Result, err error) {
	if !s.dryRun {
		return r.Run(ctx, agent, brief, allowed)
	}
	if brief.Input, err = withDryRun(agent.Manifest, brief.Input); err != nil {
		return result, err
	}
	// The agent is not trusted to spend nothing.
	allowed.Limits.ModelCalls = abi.None
	if result, err = r.Run(ctx, agent, brief, allowed); err != nil || !result.OK {
		return result, err
	}
	return appraised(result, options, agent.Manifest)
}

func withDryRun(manifest abi.Manifest, input json.RawMessage) (json.RawMessage, error) {
	var schema struct{ Properties map[string]json.RawMessage }
	if _ = json.Unmarshal(manifest.InputSchema, &schema); schema.Properties[dryRunField] == nil {
		return nil, fmt.Errorf("--dry-run is for agents whose input has the field %s, and that of %s has none", dryRunField, manifest.Name)
	}
	fields := map[string]json.RawMessage{}
	if len(input) > 0 && (json.Unmarshal(input, &fields) != nil || fields == nil) {
		return nil, errors.New("--dry-run needs an input that is a JSON object")
	}
	fields[dryRunField] = json.RawMessage("true")
	return abi.Encode(fields)
}

// An excess is a limit that is too low for the estimate.
type excess struct {
	Setting string  `json:"setting"`
	Limit   float64 `json:"limit"`
	Needed  float64 `json:"needed"`
}

// appraised adds to an agent's estimate what only the host knows: its price, and the limits in its way.
func appraised(result abi.Result, options runtime.Options, manifest abi.Manifest) (_ abi.Result, err error) {
	var given struct{ Estimate *abi.Usage }
	var output map[string]any
	if json.Unmarshal(result.Output, &given) != nil || given.Estimate == nil || json.Unmarshal(result.Output, &output) != nil {
		return result, nil
	}
	bill, model := *given.Estimate, options.Model.Name()
	lines := []string{result.Conclusion}
	if price, listed := options.Prices.Lookup(model); listed {
		bill.CostUSD = (float64(bill.PromptTokens)*price.Input + float64(bill.CompletionTokens)*price.Output) / 1e6
		output["cost_usd"] = bill.CostUSD
		lines = append(lines, fmt.Sprintf("Cost: $%.6f with %s.", bill.CostUSD, model))
	}
	exceeded := excesses(bill, options.Limits, manifest.Limits)
	for _, e := range exceeded {
		format := "It would exceed --%s, which is %.0f: it needs about %.0f."
		if e.Setting == "cost" {
			format = "It would exceed --%s, which is %.6f: it needs about %.6f."
		}
		lines = append(lines, fmt.Sprintf(format, e.Setting, e.Limit, e.Needed))
	}
	if len(exceeded) == 0 {
		lines = append(lines, "It would exceed no limit on tokens, cost, calls or children.")
	}
	output["exceeds"], result.Conclusion = exceeded, strings.Join(lines, "\n")
	result.Output, err = abi.Encode(output)
	return result, err
}

func excesses(bill abi.Usage, set, manifest abi.Limits) []excess {
	limits := budget.Complete(set, runtime.Defaults().Limits).Lower(manifest)
	// Children cannot spend the part that is kept back for their parent.
	if bill.Children > 0 {
		bill.TotalTokens += min(bill.TotalTokens/(budget.KeepDivisor-1), max(limits.Window, 0))
		bill.CostUSD += bill.CostUSD / (budget.KeepDivisor - 1)
	}
	exceeded := []excess{}
	for _, e := range []excess{
		{"tokens", float64(limits.Tokens), float64(bill.TotalTokens)},
		{"cost", limits.Cost, bill.CostUSD},
		{"model-calls", float64(limits.ModelCalls), float64(bill.ModelCalls)},
		{"tool-calls", float64(limits.ToolCalls), float64(bill.ToolCalls)},
		{"children", float64(limits.Children), float64(bill.Children)},
	} {
		if isSet := e.Limit != 0; isSet && e.Needed > max(e.Limit, 0) {
			exceeded = append(exceeded, excess{e.Setting, max(e.Limit, 0), e.Needed})
		}
	}
	return exceeded
}
