//go:build unix

package growth

import (
	"slices"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
)

var toolJobs = []job{
	{"tool/calls", 700, "calls, each of which returns a new sentence", func(l *lab, n int) func() {
		return l.withTexts(listOf(n, func(int) string { return l.sentence() })...).play(listOf(n, useText)...)
	}},
	{"tool/output", 400, "KB from one call", func(l *lab, n int) func() {
		return l.withTexts(l.prose(1000 * n)).play(useText(0))
	}},
	{"grants/calls", 100, "grants, and 100 calls that the last covers", func(l *lab, n int) func() {
		l.withFiles(runtime.Options{}, map[string]string{flatName(n - 1): l.sentence()})
		agent := l.script(slices.Repeat([]abi.Request{read(flatName(n - 1))}, 100)...)
		return l.run(agent, anyBrief, runtime.RunOptions{Allow: readGrants(n)})
	}},
	{"grants/passed-on", 100, "grants, all given to each of 20 children", func(l *lab, n int) func() {
		check(l.withFiles(runtime.Options{}, map[string]string{flatName(0): l.sentence()}).Register("child", l.script(readBrief, read(flatName(0)))))
		request := tasks(abi.OpDelegate, 20)
		for i := range request.Tasks {
			request.Tasks[i].Allow = readGrants(n)
		}
		return l.run(l.script(request), anyBrief, runtime.RunOptions{Allow: append(readGrants(n), "Agent")}, func(result abi.Result) {
			l.want(int(result.Usage.ToolCalls), 20, "tool calls")
		})
	}},
}

func readGrants(n int) []string {
	return listOf(n, func(i int) string { return "Read(" + flatName(i) + ")" })
}
