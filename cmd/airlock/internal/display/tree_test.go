package display

import (
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/mattn/go-runewidth"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
)

func play(w io.Writer) *Progress {
	p := NewProgress(w)
	p.Show(runtime.Event{Kind: runtime.Started, Path: "0", Agent: "research", Brief: &abi.Brief{Goal: "Who built\nthe bridge?"}, Limits: abi.Limits{Tokens: 20_000}})
	for i, child := range []struct {
		file   string
		tokens int64
		result *abi.Result
	}{
		{"rain.md", 950, &abi.Result{Status: abi.Empty}},
		{"archive/1931/town/bridge.md", 3960, &abi.Result{Status: abi.Done}},
		{"\x1b[2J.md", 0, &abi.Result{Status: abi.Failed, Failure: abi.Failf(abi.ModelError, "no")}},
		{"港口的历史与灯塔的设计.md", 1240, nil},
	} {
		path := fmt.Sprint("0.", i)
		input, _ := json.Marshal(map[string]string{"path": child.file})
		p.Show(runtime.Event{Kind: runtime.Started, Path: path, Agent: "reader", Brief: &abi.Brief{Input: input}, Limits: abi.Limits{Window: 4000}})
		p.Show(runtime.Event{Kind: runtime.ModelCalled, Path: path, Charge: abi.Usage{TotalTokens: child.tokens}})
		if child.result != nil {
			p.Show(runtime.Event{Kind: runtime.Finished, Path: path, Result: child.result})
		}
	}
	return p
}

func TestTree(t *testing.T) {
	for _, c := range []struct {
		rows, width int
		want        string
	}{
		{5, 80, `
⠋ research  ███░░░░░░░  6.2k/20k  Who built the bridge?
├─ · reader ██░░░░░░░░    950/4k  rain.md
├─ ✓ reader ██████████     4k/4k  archive/1931/town/bridge.md
├─ ✗ reader ░░░░░░░░░░      0/4k  model_error: \x1b[2J.md
└─ ⠋ reader ███░░░░░░░   1.2k/4k  港口的历史与灯塔的设计.md`},
		{4, 80, `
⠋ research  ███░░░░░░░  6.2k/20k  Who built the bridge?
├─ ✗ reader ░░░░░░░░░░      0/4k  model_error: \x1b[2J.md
└─ ⠋ reader ███░░░░░░░   1.2k/4k  港口的历史与灯塔的设计.md
   and 1 done, 1 empty`},
		{5, 34, `
⠋ research  ██░░░ Who built the b…
├─ · reader █░░░░ rain.md
├─ ✓ reader █████ …/town/bridge.md
├─ ✗ reader ░░░░░ \x1b[2J.md
└─ ⠋ reader ██░░░ …与灯塔的设计.md`},
	} {
		if got := "\n" + strings.Join(tree(play(io.Discard).root, c.rows, look{width: c.width}), "\n"); got != c.want {
			t.Errorf("in %d rows of %d columns, got%s\nwant%s", c.rows, c.width, got, c.want)
		}
	}
}

// A row that wraps would leave a copy of the tree behind at each frame.
func TestTheTreeFitsAnyWindow(t *testing.T) {
	p, styles := play(io.Discard), regexp.MustCompile("\x1b\\[\\d+m")
	p.Show(runtime.Event{Kind: runtime.Started, Path: "0.3.0", Agent: strings.Repeat("名", 99), Brief: &abi.Brief{Goal: strings.Repeat("word ", 9999)}})
	for width := 1; width < 150; width++ {
		for rows := 2; rows < 8; rows++ {
			lines := tree(p.root, rows, look{width: width, colour: true})
			for _, line := range lines {
				if line = styles.ReplaceAllString(line, ""); len(lines) > rows || runewidth.StringWidth(line) > width || line != Clean(line) {
					t.Fatalf("%d rows of %d columns got %d lines, with %q", rows, width, len(lines), line)
				}
			}
		}
	}
}

func TestPlainLines(t *testing.T) {
	var log strings.Builder
	p := play(&log)
	const want = `[0 research] started: Who built the bridge?
[0.0 reader] empty, 950 tokens: rain.md
[0.1 reader] done, 3,960 tokens: archive/1931/town/bridge.md
[0.2 reader] model_error, 0 tokens: \x1b[2J.md
`
	if log.String() != want {
		t.Errorf("got\n%swant\n%s", &log, want)
	}
	log.Reset()
	for range 10 * maxNotes {
		p.Show(runtime.Event{Kind: runtime.Logged, Path: "0", Text: strings.Repeat("x", 10*noteWidth)})
	}
	if log.Len() > maxNotes*(noteWidth+20) || !strings.HasSuffix(log.String(), "further messages are not shown\n") {
		t.Errorf("a flood left %d bytes", log.Len())
	}
}

func TestCompact(t *testing.T) {
	for n, want := range map[int64]string{abi.None: "0", 7: "7", 999: "999", 1000: "1k", 9949: "9.9k", 9951: "10k", 999_499: "999k", 999_500: "1M", 1<<63 - 1: "9E"} {
		if got := compact(n); got != want {
			t.Errorf("compact(%d) = %s, want %s", n, got, want)
		}
	}
}
