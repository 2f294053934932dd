package runtime_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
)

func save(name, text string) abi.Request { return abi.Request{Op: abi.OpSave, Name: name, Text: text} }

func read(handle int, name string, offset, most int64) abi.Request {
	return abi.Request{Op: abi.OpRead, Handle: handle, Name: name, Offset: offset, MaxBytes: most}
}

func readFirstLog(offset, most int64) abi.Request {
	return abi.Request{Op: abi.OpReadLog, Handle: 1, Offset: offset, MaxBytes: most}
}

func TestArtifacts(t *testing.T) {
	r := newRig(t, runtime.Options{MaxArtifacts: 1000})
	more := save("report.md", "世界")
	more.Append = true
	writer := task(nil, save("report.md", "draft"), save("report.md", "hello "), more, finish(`{"conclusion":"see the report"}`))

	t.Run("a parent pages through its child's, and sees no content in the result", func(t *testing.T) {
		result := r.run(allow("Agent"), delegate(writer), read(1, "report.md", 0, 8), read(1, "report.md", 6, 0), read(1, "report.md", 13, 0), read(1, "other", 0, 0))
		if got := reply[[]abi.Result](t, result, 0)[0].Artifacts; !slices.Equal(got, []abi.Artifact{{Name: "report.md", Bytes: 12}}) {
			t.Errorf("the result lists %+v", got)
		}
		first, last := reply[abi.Page](t, result, 1), reply[abi.Page](t, result, 2)
		if first != (abi.Page{Text: "hello ", Next: 6, Bytes: 12}) || last != (abi.Page{Text: "世界", Bytes: 12}) {
			t.Errorf("got %+v and %+v", first, last)
		}
		wantRefusal(t, result, 3, abi.BadRequest, "past the end")
		wantRefusal(t, result, 4, abi.NotFound, `no artifact named "other"`)
	})
	t.Run("siblings and grandparents cannot", func(t *testing.T) {
		nosy := task(nil, read(1, "report.md", 0, 0), read(0, "report.md", 0, 0), readFirstLog(0, 0), `{"op":"save","name":"report.md","handle":1}`)
		result := r.run(allow("Agent"), delegate(writer), delegate(nosy, task([]string{"Agent"}, delegate(writer))), read(3, "report.md", 0, 0))
		for step := range 4 {
			wantRefusal(t, reply[[]abi.Result](t, result, 1)[0], step, abi.NotFound, "has no")
		}
		wantRefusal(t, result, 2, abi.NotFound, "no artifact")
	})
	t.Run("a parent hands one on, or makes it its own, without reading it", func(t *testing.T) {
		reader := task(nil, askBrief, read(0, "report.md", 0, 0), read(0, "2-report.md", 0, 0))
		reader.Brief.Resources = []abi.Resource{{Name: "report.md", Artifact: true, Handle: 1}, {Name: "report.md", Artifact: true, Version: "sha256:00000000"}}
		result := r.run(allow("Agent"), save("report.md", "mine"), delegate(writer), delegate(reader), `{"op":"save","name":"report.md","handle":1}`)
		child := reply[[]abi.Result](t, result, 2)[0]
		told := reply[abi.BriefReply](t, child, 0).Brief.Resources
		if told[0].Bytes != 12 || told[0].Changed || told[0].Content != "" || !slices.Equal(child.ChangedResources, []string{"2-report.md"}) || len(child.Artifacts) > 0 {
			t.Errorf("the child was told %+v, and gave %+v", told, child)
		}
		if a, b := reply[abi.Page](t, child, 1).Text, reply[abi.Page](t, child, 2).Text; a != "hello 世界" || b != "mine" {
			t.Errorf("the child read %q and %q", a, b)
		}
		if want := []abi.Artifact{{Name: "report.md", Bytes: 12, Content: "hello 世界"}}; !slices.Equal(result.Artifacts, want) {
			t.Errorf("the operator got %+v", result.Artifacts)
		}
	})
	t.Run("the operator's artifact is read in pages, and is no evidence", func(t *testing.T) {
		brief := script(read(0, "notes", 4, 0), `{"op":"checkpoint","result":{"evidence":[{"source":"notes","quote":"wrote"}]}}`, ask("?"))
		brief.Resources = []abi.Resource{{Name: "notes", Artifact: true, Content: "who wrote this"}}
		if result, err := r.Run(t.Context(), r.puppet, brief, allow()); err != nil || result.Evidence[0].Verified {
			t.Errorf("got %+v and %v", result, err)
		}
		brief.Resources[0].Content = strings.Repeat("x", 20_000)
		result, _ := r.Run(t.Context(), r.puppet, brief, allow())
		wantFailure(t, result, abi.InvalidBrief, "max-artifacts", "artifacts")
	})
	t.Run("names, number and size are bounded", func(t *testing.T) {
		steps := []any{save("../x", ""), save(".git", ""), save("a", strings.Repeat("x", 1001)), save("a", strings.Repeat("x", 1000)), save("a", strings.Repeat("y", 1000))}
		for i := range 64 {
			steps = append(steps, save(fmt.Sprint("n", i), ""))
		}
		result := r.run(allow(), steps...)
		wantRefusal(t, result, 0, abi.BadRequest, "cannot be named")
		wantRefusal(t, result, 1, abi.BadRequest, "cannot be named")
		wantRefusal(t, result, 2, abi.TooLarge, "max-artifacts")
		if wantRefusal(t, result, len(steps)-1, abi.TooLarge, "64 artifacts"); len(result.Artifacts) != 64 || result.Artifacts[0].Content[0] != 'y' {
			t.Errorf("there are %d", len(result.Artifacts))
		}
	})
}

func TestAParentReadsAWorkLogOnDemand(t *testing.T) {
	r := newRig(t, runtime.Options{})
	var steps []any
	for i := range 40 {
		steps = append(steps, abi.Request{Op: abi.OpLog, Text: fmt.Sprint("step ", i), Status: "done", Detail: strings.Repeat("x", 5000)})
	}
	result := r.run(allow("Agent"), spawn(task(nil, append(steps, finish(`{}`))...)), readFirstLog(0, 0), wait, readFirstLog(0, 10_000), readFirstLog(39, 1), readFirstLog(99, 0))
	wantRefusal(t, result, 1, abi.NotFound, "no result yet")
	first, last := reply[abi.LogPage](t, result, 3), reply[abi.LogPage](t, result, 4)
	if first.First != 9 || first.Next != 11 || first.Total != 40 || first.Entries[0].Step != "step 9" || !strings.HasSuffix(first.Entries[0].Detail, "[cut from 5000 bytes]") {
		t.Errorf("the first page is %.200v", first)
	}
	if len(last.Entries) != 1 || last.Entries[0].Status != "done" || last.Next != 0 || len(reply[abi.LogPage](t, result, 5).Entries) != 0 {
		t.Errorf("the last page is %.200v", last)
	}
}
