//go:build unix

package growth

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime"
)

var messageJobs = []job{
	{"brief/text", 100, "KB", func(l *lab, n int) func() {
		return l.briefed(abi.Brief{Goal: l.prose(1000 * n)})
	}},
	{"brief/resources", 500, "attached sentences", func(l *lab, n int) func() {
		return l.briefed(abi.Brief{Goal: "Read.", Resources: listOf(n, func(i int) abi.Resource {
			return abi.Resource{Name: fmt.Sprint(i), Content: l.sentence()}
		})})
	}},
	{"request/text", 400, "KB of a tool's arguments", func(l *lab, n int) func() {
		return l.withTexts("Found.").play(use("text", object{"note": l.prose(1000 * n)}))
	}},
	{"request/items", 5000, "short messages", func(l *lab, n int) func() {
		return l.start(runtime.Options{}).play(count(slices.Repeat([]string{"Go on."}, n)...))
	}},
	{"result/text", 24, "KB, checked against as much tool output", func(l *lab, n int) func() {
		return l.withTexts(l.prose(1000*n)).play(useText(0), finish(abi.Result{Conclusion: l.prose(1000 * n)}))
	}},
	{"evidence/sources", 120, "sources of 2 KB, with a quote from each", func(l *lab, n int) func() {
		return l.quoting(n, 2000, 1)
	}},
	{"evidence/quotes", 120, "quotes from one source of 100 KB", func(l *lab, n int) func() {
		return l.quoting(1, 100_000, n)
	}},
	{"evidence/source", 300, "KB in one source, with 20 quotes", func(l *lab, n int) func() {
		return l.quoting(1, 1000*n, 20)
	}},
	{"evidence/both", 120, "quotes and KB in one source", func(l *lab, n int) func() {
		return l.quoting(1, 1000*n, n)
	}},
	{"schema/properties", 100, "properties in a schema and its value", func(l *lab, n int) func() {
		names, properties, value := listOf(n, numbered("p%d")), object{}, object{}
		for _, name := range names {
			properties[name], value[name] = object{"type": "string", "maxLength": 9}, name
		}
		return l.checked(object{"type": "object", "properties": properties, "required": names, "additionalProperties": false}, value)
	}},
	{"schema/items", 700, "unique items in a value", func(l *lab, n int) func() {
		item := object{"type": "object", "required": []string{"id"}, "properties": object{"id": object{"type": "string", "pattern": "^item"}}}
		return l.checked(object{"type": "array", "uniqueItems": true, "items": item}, listOf(n, func(i int) object {
			return object{"id": fmt.Sprint("item ", i)}
		}))
	}},
	{"log/entries", 2000, "entries written, and every hundredth read", func(l *lab, n int) func() {
		return l.start(runtime.Options{}).play(listOf(n, func(i int) abi.Request {
			if i%100 == 99 {
				return abi.Request{Op: abi.OpReadLog, Offset: int64(i - 50)}
			}
			return abi.Request{Op: abi.OpLog, Text: l.sentence()}
		})...)
	}},
	{"artifact/pages", 60, "pages of 16 KB appended and read", func(l *lab, n int) func() {
		saves := slices.Repeat([]abi.Request{{Op: abi.OpSave, Name: "notes", Text: l.prose(16_000), Append: true}}, n)
		reads := listOf(n, func(i int) abi.Request { return abi.Request{Op: abi.OpRead, Name: "notes", Offset: int64(16_000 * i)} })
		return l.start(runtime.Options{}).play(append(saves, reads...)...)
	}},
}

func (l *lab) briefed(brief abi.Brief) func() {
	return l.run(l.start(runtime.Options{}).script(readBrief), brief, allowAll)
}

func (l *lab) checked(schema object, output any) func() {
	agent := l.start(runtime.Options{}).script(finish(abi.Result{Conclusion: "Done.", Output: encoded(output)}))
	return l.run(agent, abi.Brief{Goal: "Fill it in.", OutputSchema: encoded(schema)}, allowAll)
}

func (l *lab) quoting(sources, bytes, quotesEach int) func() {
	agent := l.quoter(runtime.Options{}, sources, bytes, quotesEach)
	return l.run(agent, anyBrief, allowAll, func(got abi.Result) {
		verified := slices.DeleteFunc(got.Evidence, func(e abi.Evidence) bool { return !e.Verified })
		l.want(len(verified), sources*quotesEach, "verified quotes")
	})
}

// quoter reads the sources, and cites lines that are spread evenly over each.
func (l *lab) quoter(options runtime.Options, sources, bytes, quotesEach int) abi.Agent {
	texts := listOf(sources, func(int) string { return l.prose(bytes) })
	result := abi.Result{Conclusion: "Done."}
	for number, text := range texts {
		lines := strings.Split(strings.TrimSpace(text), "\n")
		for i := range quotesEach {
			result.Evidence = append(result.Evidence, abi.Evidence{Source: fmt.Sprint(number), Quote: lines[(2*i+1)*len(lines)/(2*quotesEach)]})
		}
	}
	options.Tools = []host.Tool{textTool(texts...)}
	return l.start(options).script(append(listOf(sources, useText), finish(result))...)
}

func (l *lab) withTexts(texts ...string) *lab {
	return l.start(runtime.Options{Tools: []host.Tool{textTool(texts...)}})
}

// textTool returns any of the texts, as a source whose name is its number.
func textTool(texts ...string) host.Tool {
	type args struct {
		Number int    `json:"number,omitempty"`
		Note   string `json:"note,omitempty"`
	}
	return host.Func("text", "Returns a text.", func(_ context.Context, in args) (host.Output, error) {
		source := host.Source{Name: fmt.Sprint(in.Number), Line: 1, Text: texts[in.Number]}
		return host.Output{ToolReply: abi.ToolReply{Text: source.Text}, Sources: []host.Source{source}}, nil
	})
}

func useText(number int) abi.Request { return use("text", object{"number": number}) }
