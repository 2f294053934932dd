package main

import (
	"bytes"
	"context"
	"fmt"

	goopenai "github.com/sashabaranov/go-openai"

	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/internal/benchmark/chat"
)

var team = chat.Team{Lead: "Give each part of the goal to a child.", Child: "Check one part.", Goal: "Check every part."}

// children times a lead whose model asks for all children in one reply. Each child makes one
// model call, and the lead shows the model their results. Both sides run as many at once.
func children(ctx context.Context, b *bench) ([]row, error) {
	count, parallel := b.size(200, 20), runtime.Defaults().Limits.Parallel
	url := b.serve(teamScript(count))
	j := jobOf(team, chat.Output{Answer: partsChecked(count)})
	onAirlock := func(name string, journal bool, runs int) *contender {
		return ours(name, func() (trial, error) {
			a, err := b.loadChat(ctx, "lead", url, journal)
			return b.meanTime(runs, func(ctx context.Context) error { return a.do(ctx, j) }).per(count), err
		})
	}
	plain, recorded := onAirlock("Airlock", false, b.size(3, 1)), onAirlock("Airlock with SQLite", true, 1)
	asTool := peer("openai-agents as_tool", func() (trial, error) {
		setup := map[string]any{"base_url": url, "model": modelName, "team": team, "parallel": parallel}
		try, err := pythonPeer{"on_openai_agents.py", setup}.start(ctx, b, j, 1)
		return try.per(count), err
	})
	what := fmt.Sprintf("Each of %d children, %d at once", count, parallel)
	return []row{
		{what, plain, asTool, faster, 1},
		{what, recorded, asTool, faster, 1},
	}, b.race(ctx, plain, recorded, asTool)
}

func partsChecked(count int) string { return fmt.Sprintf("%d parts were checked.", count) }

// teamScript ends by telling the lead how many children's answers it was shown.
func teamScript(count int) script {
	const finding = "This part is sound."
	var plan goopenai.ChatCompletionMessage
	for i := range count {
		function := goopenai.FunctionCall{Name: "child", Arguments: fmt.Sprintf(`{"input":"Check part %d."}`, i)}
		plan.ToolCalls = append(plan.ToolCalls, goopenai.ToolCall{Index: &i, ID: fmt.Sprint("call_", i), Type: goopenai.ToolTypeFunction, Function: function})
	}
	return func(body []byte) goopenai.ChatCompletionMessage {
		switch {
		case !bytes.Contains(body, []byte(team.Lead)):
			return goopenai.ChatCompletionMessage{Content: finding}
		case !bytes.Contains(body, []byte(`"tool_call_id"`)):
			return plan
		}
		return goopenai.ChatCompletionMessage{Content: partsChecked(bytes.Count(body, []byte(finding)))}
	}
}
