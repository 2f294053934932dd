package conformance

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"text/template"

	"github.com/airlock/airlock/abi"
)

type transcript struct {
	name, entry string
	exchanges   []exchange
}

// An exchange has no reply if its request ends the run.
type exchange struct{ request, reply string }

func transcripts(t *testing.T) (all []transcript) {
	paths, _ := filepath.Glob(filepath.Join(suite, "transcripts", "*.txt"))
	for _, path := range paths {
		var text strings.Builder
		source, err := template.New(path).Funcs(template.FuncMap{"repeat": strings.Repeat}).Parse(string(read(t, path)))
		check(t, err)
		check(t, source.Execute(&text, nil))
		parsed := transcript{name: strings.TrimSuffix(filepath.Base(path), ".txt")}
		parsed.entry, _, _ = strings.Cut(parsed.name, "-")
		var open *string
		for line := range strings.Lines(text.String()) {
			switch line[0] {
			case '#', '\n':
				continue
			case '>':
				parsed.exchanges = append(parsed.exchanges, exchange{})
				open = &parsed.exchanges[len(parsed.exchanges)-1].request
			case '<':
				open = &parsed.exchanges[len(parsed.exchanges)-1].reply
			}
			*open += line[1:]
		}
		all = append(all, parsed)
	}
	return all
}

// meaning returns a request as the host understands it, as a JSON value.
func meaning(data []byte) (value any, _ error) {
	request, err := abi.ParseRequest(data)
	if err != nil {
		return nil, err
	}
	if len(request.Result) > 0 {
		var result abi.Result
		if err := abi.Decode(request.Result, &result); err != nil {
			return nil, fmt.Errorf("the result: %w", err)
		}
		result.Status = cmp.Or(result.Status, abi.Done)
		request.Result, _ = abi.Encode(result)
	}
	encoded, err := abi.Encode(request)
	if err == nil {
		err = json.Unmarshal(encoded, &value)
	}
	return value, err
}

func matches(want, got any) bool {
	switch want := want.(type) {
	case map[string]any:
		got, ok := got.(map[string]any)
		return ok && maps.EqualFunc(want, got, matches)
	case []any:
		got, ok := got.([]any)
		return ok && slices.EqualFunc(want, got, matches)
	case string:
		if got, ok := got.(string); ok && strings.Contains(want, "…") {
			return regexp.MustCompile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(want), "…", ".*") + "$").MatchString(got)
		}
	}
	return want == got
}

func fits[T any](reply []byte) error { return abi.Decode(reply, new(abi.Reply[T])) }

var replyTypes = map[abi.Op]func([]byte) error{
	abi.OpBrief: fits[abi.BriefReply], abi.OpChat: fits[abi.ChatReply], abi.OpCount: fits[abi.CountReply],
	abi.OpBudget: fits[abi.Limits], abi.OpTool: fits[abi.ToolReply], abi.OpDelegate: fits[[]abi.Result],
	abi.OpSpawn: fits[[]int], abi.OpWait: fits[abi.WaitReply], abi.OpAnswer: fits[struct{}], abi.OpCancel: fits[struct{}],
	abi.OpPin: fits[[]abi.Resource], abi.OpAsk: fits[[]string], abi.OpLog: fits[struct{}], abi.OpReadLog: fits[abi.LogPage],
	abi.OpSave: fits[abi.Artifact], abi.OpRead: fits[abi.Page], abi.OpCheck: fits[abi.CheckReply], abi.OpCheckpoint: fits[struct{}],
}

func withoutFuture(value any) any {
	switch value := value.(type) {
	case map[string]any:
		delete(value, "future")
		for _, field := range value {
			withoutFuture(field)
		}
	case []any:
		for _, item := range value {
			withoutFuture(item)
		}
	}
	return value
}

// This keeps the transcripts true to the host, and fails when the ABI gains a request.
func TestTranscriptsFitTheABIAndHaveEveryOp(t *testing.T) {
	seen := map[abi.Op]bool{}
	for _, script := range transcripts(t) {
		for _, x := range script.exchanges {
			request, err := abi.ParseRequest([]byte(x.request))
			if err != nil {
				t.Fatalf("%s: %v", script.name, err)
			}
			if seen[request.Op] = true; request.Op == abi.OpFinish {
				continue
			}
			var reply any
			decoder := json.NewDecoder(strings.NewReader(x.reply))
			decoder.UseNumber()
			err = decoder.Decode(&reply)
			known, _ := json.Marshal(withoutFuture(reply))
			if err := cmp.Or(err, replyTypes[request.Op](known)); err != nil {
				t.Errorf("%s: the reply to %s: %v", script.name, request.Op, err)
			}
		}
	}
	ops := regexp.MustCompile(`Op += "(\w+)"`).FindAllSubmatch(read(t, "../../../abi/request.go"), -1)
	if len(ops) != len(seen) {
		t.Errorf("the transcripts have %v, and the ABI has %q", slices.Sorted(maps.Keys(seen)), ops)
	}
}
