//go:build unix

package growth

import (
	"fmt"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/builtin"
	"github.com/airlock/airlock/guests/markdown"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/offline"
	"github.com/airlock/airlock/runtime"
)

const question, answer = "Who built the Holm bridge?", "The Holm bridge was built by a guild of masons."

var agentJobs = []job{
	{"markdown/body", 100, "KB of instructions, parsed", func(l *lab, n int) func() {
		return l.parsing(agentFile("", l.prose(1000*n)))
	}},
	{"markdown/front", 100, "tools and schema properties, parsed", func(l *lab, n int) func() {
		tools, properties := strings.Join(readGrants(n), ", "), strings.Join(listOf(n, numbered("    p%d: {type: string}\n")), "")
		return l.parsing(agentFile("tools: "+tools+"\noutputSchema:\n  type: object\n  properties:\n"+properties, "Work."))
	}},
	{"markdown/prompt", 15, "KB of instructions, run for 2 turns", func(l *lab, n int) func() {
		return l.looping(agentFile("", l.prose(1000*n)), 2)
	}},
	{"markdown/turns", 12, "turns, in a window that is full from the third", func(l *lab, n int) func() {
		return l.looping(agentFile("maxTurns: 10000\nlimits: {window: 4000}\n", "Work."), n)
	}},
	{"orchestrator/steps", 20, "steps that one turn starts", func(l *lab, n int) func() {
		steps := listOf(n, func(i int) abi.ToolCall {
			return abi.ToolCall{ID: fmt.Sprint("call-", i), Name: "agent_child", Arguments: string(encoded(object{"prompt": l.sentence()}))}
		})
		model := instant(func(prompt host.Prompt) abi.Message {
			switch {
			case len(prompt.Tools) == 0:
				return abi.Message{Content: `{"conflicts":[]}`}
			case len(prompt.Messages) <= 2:
				return abi.Message{ToolCalls: steps}
			}
			return abi.Message{ToolCalls: []abi.ToolCall{report}}
		})
		check(l.start(runtime.Options{Model: model, CacheDir: cacheDir}).Register("child", l.script()))
		agent := l.entry(must(l.Load(l.ctx, builtin.Module())), "orchestrator")
		return l.run(agent, anyBrief, runtime.RunOptions{Allow: []string{"Agent(child)"}}, l.hasChildren(n))
	}},
	{"research/files", 12, "files of 3 KB", func(l *lab, n int) func() {
		files := map[string]string{}
		for i := range n {
			if files[flatName(i)] = l.prose(3000); i%10 == 0 {
				files[flatName(i)] += fmt.Sprintf("On day %d we crossed the Holm bridge.", i)
			}
		}
		files[flatName(n-1)] += answer
		return l.run(l.builtin("research", files), abi.Brief{Goal: question}, allowAll, l.hasChildren(n), l.concludes(answer))
	}},
	{"research/file", 80, "KB in one file", func(l *lab, n int) func() {
		agent := l.builtin("research", map[string]string{oneFile: l.prose(1000*n) + answer})
		return l.run(agent, abi.Brief{Goal: question}, allowAll, l.concludes(answer))
	}},
	{"summarizer/text", 12, "KB", func(l *lab, n int) func() {
		brief := abi.Brief{Goal: "the Holm bridge", Resources: []abi.Resource{{Name: oneFile, Content: l.prose(1000*n) + answer}}}
		return l.run(l.builtin("summarizer", nil), brief, allowAll, l.concludes(answer))
	}},
}

var report = abi.ToolCall{ID: "report", Name: "finish", Arguments: `{"status":"done","conclusion":"All done.","confidence":0.9}`}

func agentFile(front, body string) []byte {
	return []byte("---\nname: worker\ndescription: Works.\n" + front + "---\n" + body)
}

func (l *lab) parsing(file []byte) func() {
	return func() { l.want(len(must(markdown.Parse("worker.md", file)).Warnings), 0, "warnings") }
}

// looping runs a Markdown agent whose model reads a new text in each turn but the last.
func (l *lab) looping(file []byte, turns int) func() {
	var turn int
	model := instant(func(prompt host.Prompt) abi.Message {
		if len(prompt.Tools) == 0 {
			return abi.Message{Content: "A summary of the earlier turns."}
		}
		turn++
		call := abi.ToolCall{ID: fmt.Sprint("call-", turn), Name: "text", Arguments: fmt.Sprintf(`{"number":%d}`, turn)}
		if turn == turns {
			call = report
		}
		return abi.Message{ToolCalls: []abi.ToolCall{call}}
	})
	tool := textTool(listOf(turns, func(int) string { return l.prose(1500) })...)
	l.start(runtime.Options{Model: model, Tools: []host.Tool{tool}, CacheDir: cacheDir})
	agent := must(markdown.Parse("worker.md", file)).Agent(must(l.Load(l.ctx, builtin.Module())))
	return l.run(agent, anyBrief, runtime.RunOptions{Allow: []string{"text"}}, func(result abi.Result) {
		l.want(int(result.Usage.ToolCalls), turns-1, "tool calls")
		turn = 0
	})
}

func (l *lab) builtin(entry string, files map[string]string) abi.Agent {
	l.withFiles(runtime.Options{Model: offline.New(), CacheDir: cacheDir}, files)
	return l.entry(must(l.Load(l.ctx, builtin.Module())), entry)
}

func (l *lab) concludes(text string) func(abi.Result) {
	return func(result abi.Result) {
		if !strings.Contains(result.Conclusion, text) {
			l.Fatalf("the conclusion lacks %q: %.500s", text, result.Conclusion)
		}
	}
}
