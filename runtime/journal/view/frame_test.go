package view_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/journal/view"
)

func TestStoredIsToldFromShown(t *testing.T) {
	text, other, same := prose(1, 500), prose(2, 500), strings.Repeat("a", 10_000)
	half := strings.IndexByte(text[len(text)/2:], ' ') + len(text)/2
	quoted := func(text string) string { return string(must(json.Marshal(text))) }
	unsent, flying := chat(user(text)), chat(user(text))
	unsent.Outcome.Reply = nil
	flying.Outcome, flying.Stake = nil, &abi.Usage{TotalTokens: 9}
	numbered := exchange(abi.Request{Op: abi.OpTool, Name: "Read"}, abi.ToolReply{Text: strings.ReplaceAll(text, "\n", "\n12\t"), Data: json.RawMessage(`{"text":` + quoted(text) + `}`)})
	result := abi.Result{Handle: 2, Conclusion: text, Evidence: []abi.Evidence{{Quote: "at nine"}}}
	for name, test := range map[string]struct {
		frames []journal.Frame
		want   string
	}{
		"whole":              {[]journal.Frame{tool(text), chat(user(other)), chat(user(other), user("See: "+text+"!"))}, "tool_reply Read whole 1.0 2"},
		"quoted twice":       {[]journal.Frame{tool(text), chat(user(quoted(quoted(text))))}, "tool_reply Read whole 1.0 1"},
		"indented":           {[]journal.Frame{tool(text), chat(user(strings.ReplaceAll(text, "\n", "\n    ")))}, "tool_reply Read whole 1.0 1"},
		"over two calls":     {[]journal.Frame{tool(text), chat(user(text[:half])), chat(user(text[half:]))}, "tool_reply Read whole 1.0 1"},
		"as its data":        {[]journal.Frame{numbered, chat(user(text))}, "tool_reply Read whole 1.0 1"},
		"short":              {[]journal.Frame{tool("ok"), chat(answering("1", "ok"))}, "tool_reply Read whole 1.0 1"},
		"repetitive":         {[]journal.Frame{tool(same), chat(user(same))}, "tool_reply Read whole 1.0 1"},
		"repetitive and cut": {[]journal.Frame{tool(same), chat(user(same[:2000]))}, "tool_reply Read part 0.2 1"},
		"cut":                {[]journal.Frame{tool(text), chat(user(text[:half]))}, "tool_reply Read part 0.5 1"},
		"a word short":       {[]journal.Frame{tool(text + " secret"), chat(user(text))}, "tool_reply Read part 1.0 1"},
		"left out":           {[]journal.Frame{tool(text), chat(user(other))}, "tool_reply Read never 0.0 0"},
		"only counted":       {[]journal.Frame{tool(text), exchange(abi.Request{Op: abi.OpCount, Chat: abi.Chat{Messages: []abi.Message{user(text)}}}, abi.CountReply{})}, "tool_reply Read never 0.0 0"},
		"stopped by a limit": {[]journal.Frame{tool(text), unsent}, "tool_reply Read never 0.0 0"},
		"in flight":          {[]journal.Frame{tool(text), flying}, "tool_reply Read whole 1.0 1"},
		"there before":       {[]journal.Frame{chat(user("say ok")), tool("ok"), chat(user("say ok"), user("next"))}, "tool_reply Read never 0.0 0"},
		"a child":            {[]journal.Frame{exchange(abi.Request{Op: abi.OpWait}, abi.WaitReply{Handle: 2, Result: result}), chat(user(string(must(json.Marshal(result)))))}, "child_result 0.2 whole 1.0 1"},
		"children":           {[]journal.Frame{exchange(abi.Request{Op: abi.OpDelegate, Tasks: []abi.Task{{Agent: "a"}}}, []abi.Result{result}), chat(user("at nine"))}, "child_result 0.2 part 0.0 1"},
		"a page":             {[]journal.Frame{exchange(abi.Request{Op: abi.OpRead, Name: "a.md"}, abi.Page{Text: text}), chat(user(text))}, "artifact_page a.md whole 1.0 1"},
		"a log":              {[]journal.Frame{exchange(abi.Request{Op: abi.OpLog, Text: "cut", Detail: text}, struct{}{}), chat(user(other))}, "log_detail  never 0.0 0"},
		"recalled":           {[]journal.Frame{exchange(abi.Request{Op: abi.OpBrief}, abi.BriefReply{Brief: abi.Brief{Recalled: []abi.Recollection{{Source: "m1", Text: text}}}}), chat(user(text))}, "recalled m1 whole 1.0 1"},
	} {
		var got []string
		for _, frame := range must(rootOf(t, test.frames...).Frames(t.Context())) {
			for _, s := range frame.Stored {
				got = append(got, fmt.Sprintf("%s %s %s %.1f %d", s.Kind, s.Name, s.Shown, s.Share, s.FirstFrame))
			}
		}
		if !slices.Equal(got, []string{test.want}) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

func TestAnyTextIsFoundWholeAndNotWhenItsMiddleIsCut(t *testing.T) {
	for seed := range uint64(200) {
		text := prose(seed, 1+int(seed)/2)
		middle := strings.ToValidUTF8(text[:len(text)/3]+"…"+text[len(text)*2/3:], "")
		for shown, whole := range map[string]bool{text: true, string(must(json.Marshal(text))): true, middle: false} {
			got := must(rootOf(t, tool(text), chat(user(shown))).Frames(t.Context()))[0].Stored[0]
			if (got.Shown == view.Whole) != whole {
				t.Fatalf("%q shown as %q: got %+v", text, shown, got)
			}
		}
	}
}

func TestACallIsComparedWithTheLastOfItsConversation(t *testing.T) {
	system, goal := abi.Message{Role: abi.RoleSystem, Content: "Be brief."}, user("Find when the ferry leaves, and say so.")
	long := prose(1, 100)
	record := rootOf(t,
		chat(system, goal, answering("a", long), answering("b", "old"), user("again"), user("again")),
		chat(abi.Message{Role: abi.RoleSystem, Content: "Summarise."}, user("a transcript")),
		chat(system, user(goal.Content+" In summary: …"), answering("a", long[:8]), user("again"), answering("c", "old")))
	detail := must(record.Frame(t.Context(), 2))
	var got []string
	for _, change := range detail.Messages {
		got = append(got, change.Kind)
	}
	for _, was := range detail.Dropped {
		got = append(got, fmt.Sprint(was.Index, " ", was.Start))
	}
	if want := []string{"kept", "edited", "compacted", "kept", "new", "3 old", "5 again"}; !slices.Equal(got, want) || detail.Messages[2].Was.Bytes != len(long) {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := string(must(json.Marshal(detail.Context))); got != `{"since":0,"messages":5,"new":1,"compacted":1,"edited":1,"dropped":2}` {
		t.Errorf("got %s", got)
	}
	if aside := must(record.Frame(t.Context(), 1)).Context; aside.New != 2 || aside.Dropped != 6 {
		t.Errorf("the call aside has %+v", aside)
	}
}

func TestFramesMayHoldAnything(t *testing.T) {
	deep := strings.Repeat("[", 5000) + strings.Repeat("]", 5000)
	for _, junk := range []string{"", "]]", "{\"op\":\"\xff\"}", `{"op":"chat"}`, `{"ok":7}`, `{"ok":[0,null,"]"]}`, `{"error":{}}`, deep} {
		frames := []journal.Frame{{Intent: journal.Intent{Request: []byte(junk)}, Outcome: &journal.Outcome{}}}
		for _, request := range []string{`{"op":"brief"}`, `{"op":"wait"}`, `{"op":"checkpoint"}`, `{"op":"tool","name":"a"}`, `{"op":"delegate","tasks":[{"agent":"a"}]}`, `{"op":"chat","messages":[{"role":"user"}]}`} {
			frames = append(frames, journal.Frame{Intent: journal.Intent{Request: []byte(request)}, Outcome: &journal.Outcome{Reply: []byte(junk)}})
		}
		record := rootOf(t, frames...)
		must(record.Result(t.Context()))
		for seq := range frames {
			must(json.Marshal(must(record.Frame(t.Context(), seq))))
		}
		var got struct {
			Op      string
			Request struct {
				JSON   json.RawMessage
				Base64 []byte
			}
		}
		must(0, json.Unmarshal(must(json.Marshal(must(record.Frame(t.Context(), 0)))), &got))
		if got.Op != "" || string(got.Request.JSON)+string(got.Request.Base64) != junk || junk == deep && got.Request.JSON != nil {
			t.Errorf("%.40q came back as %.80q", junk, got)
		}
	}
}

// BenchmarkFrames reports the same speed for both sizes if the time is linear in a record's bytes.
func BenchmarkFrames(b *testing.B) {
	for _, turns := range []int{30, 300} {
		b.Run(fmt.Sprint(turns, " turns"), func(b *testing.B) {
			var frames []journal.Frame
			history, size := []abi.Message{user("goal")}, 0
			for turn := range turns {
				text := prose(uint64(turn), 100)
				history = append(history, answering(fmt.Sprint(turn), text))
				frames = append(frames, tool(text), chat(history...))
				size += len(frames[2*turn].Outcome.Reply) + len(frames[2*turn+1].Intent.Request)
			}
			record := rootOf(b, frames...)
			b.SetBytes(int64(size))
			for b.Loop() {
				must(record.Frames(b.Context()))
			}
		})
	}
}
