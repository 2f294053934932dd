package builtin_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/builtin"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/journal"
)

func TestQuestions(t *testing.T) {
	files := town()
	files["zh.md"] = "# 港口\n\n咖啡馆周一休息。灯塔由林秀英于一九二四年设计。冬天很少下雪。\n"
	files["ja.md"] = "秋は雨が多い。\n\n図書館は毎朝八時に開館します。駐車場はありません。\n"
	l := offlineLab(t, files)

	one := l.ask(bridgeQuestion)
	one.want(abi.Done, 5, 0, 0)
	one.wantQuote(0, "bridge.md", 3, bridgeFact)
	want := "Q: " + bridgeQuestion + "\nA: " + bridgeFact + " (bridge.md:3)\n\nFiles: 5 read (4 of them empty of answers), 0 failed, 0 skipped."
	if one.Conclusion != want || one.Truncated || one.Usage.Children != 5 {
		t.Errorf("got %v with %d children", one, one.Usage.Children)
	}

	several := l.ask("\uFEFF"+ferryQuestion+"\r", " ", "Which volcano erupted?", "灯塔是谁设计的？", "図書館は何時に開館しますか？")
	several.wantQuote(0, "notes/ferry.txt", 4, ferryFact)
	several.wantQuote(2, "zh.md", 3, "林秀英")
	several.wantQuote(3, "ja.md", 3, "八時")
	if len(several.Asked) != 4 || !strings.Contains(several.Conclusion, "Q: Which volcano erupted?\nA: No answer was found.\n") {
		t.Errorf("got %v", several)
	}

	none := l.ask("Which volcano erupted?")
	if none.want(abi.Empty, 5, 0, 0); !none.OK || none.Files.Empty != 5 || len(none.Evidence) != 0 {
		t.Errorf("got %v", none)
	}
	if blank := l.ask(" ", ""); blank.Failure == nil || !strings.Contains(blank.Failure.Message, "no question") {
		t.Errorf("a blank goal gave %v", blank)
	}
}

func TestManyQuestions(t *testing.T) {
	const count = 150
	var text strings.Builder
	var questions []string
	for i := range count {
		name := fmt.Sprintf("Vo%c%cdal", 'a'+i/26, 'a'+i%26)
		fmt.Fprintf(&text, "%s has %d sheep, according to a tally that was taken late in spring by two patient visitors from over the hills.\n\n", name, 1000+i)
		questions = append(questions, "How many sheep has "+name+"?")
	}
	l := offlineLab(t, map[string]string{"farms.md": text.String()})
	got := l.ask(questions...)
	for i := range count {
		got.wantQuote(i, "farms.md", 2*i+1, fmt.Sprint(1000+i))
	}
	l.wantSmallRequests()
}

func TestTheParentSeesOnlyQuotations(t *testing.T) {
	records := journal.NewMemory(64 << 20)
	got := newLab(t, folder(t, town()), runtime.Options{Journal: records}).ask(bridgeQuestion, ferryQuestion)
	for _, instance := range must(records.Records(t.Context(), got.RunID)) {
		var seen []byte
		for frame, err := range records.Frames(t.Context(), instance.Writer) {
			seen = append(append(seen, must(frame, err).Intent.Request...), frame.Outcome.Reply...)
		}
		shown := 0
		for _, unquoted := range []string{"Lorries", "Cafes", "Snow"} {
			if bytes.Contains(seen, []byte(unquoted)) {
				shown++
			}
		}
		switch parent := instance.Start.Path == "0"; {
		case parent && (shown != 0 || !bytes.Contains(seen, []byte(`"op":"chat"`)) || !bytes.Contains(seen, []byte(bridgeFact))):
			t.Errorf("the parent saw %s", seen)
		case !parent && shown != 1:
			t.Errorf("reader %s saw %d files, want its own alone", instance.Start.Path, shown)
		}
	}
}

func TestReplay(t *testing.T) {
	files := town()
	files["long.txt"] = filler(600, "\n")
	l := newLab(t, folder(t, files), runtime.Options{Journal: journal.NewMemory(64 << 20)})
	for _, limits := range []abi.Limits{{}, {Tokens: 3000}} {
		first := l.askWithin(limits, bridgeQuestion+"\n"+ferryQuestion)
		calls := len(l.model.calls)
		again, err := l.Replay(t.Context(), first.RunID, runtime.ReplayOptions{})
		if err != nil || !bytes.Equal(must(json.Marshal(again)), must(json.Marshal(first.Result))) || len(l.model.calls) != calls {
			t.Errorf("the replay gave %+v, %v\nwant %v", again, err, first)
		}
	}
}

func TestReaderAlone(t *testing.T) {
	l := offlineLab(t, town())
	l.research, _ = l.research.Sibling("reader")
	read := func(input string, resources ...abi.Resource) report {
		brief := abi.Brief{Goal: bridgeQuestion, Input: json.RawMessage(input), Resources: resources}
		return l.run(brief, runtime.RunOptions{Allow: []string{"Read(*.md)"}})
	}
	read(`{"path":"./bridge.md"}`).wantQuote(0, "bridge.md", 3, bridgeFact)
	read("", abi.Resource{Name: "bridge.md"}).wantQuote(0, "bridge.md", 3, bridgeFact)
	read("", abi.Resource{Name: "memo", Content: "\n" + bridgeFact}).wantQuote(0, "memo", 2, bridgeFact)
	read(`{"path":"weather.md"}`).want(abi.Empty, 0, 0, 0)
	for input, want := range map[string]string{"": "needs one file", `{"path":"gone.md"}`: "not_found", `{"path":"notes/ferry.txt"}`: "denied"} {
		if got := read(input); got.Failure == nil || !strings.Contains(got.Failure.Message, want) {
			t.Errorf("the input %q gave %v, want a failure with %q", input, got, want)
		}
	}
}

func TestTheEmbeddedModuleLoads(t *testing.T) {
	agent := must(offlineLab(t, nil).Load(t.Context(), builtin.Module()))
	if got, want := must(json.Marshal(agent.Manifest)), must(json.Marshal(builtin.Manifest())); !reflect.DeepEqual(got, want) {
		t.Errorf("the module has the manifest %s, want %s", got, want)
	}
}
