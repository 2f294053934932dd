// Isolation measures whether delegation pays: it has one agent, and several kinds
// of parent with children, answer the same questions from the same files on the
// same model. docs/isolation.md has the method and the results.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"

	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/offline"
	"github.com/airlock/airlock/host/openai"
)

type settings struct {
	data, languages, arms    string
	files, questions         uint
	replay                   bool
	model, baseURL           string
	save, from, table, chart string
}

func main() {
	var s settings
	flag.StringVar(&s.data, "data", "../shared/data/sources", "the `FOLDER` that holds LANGUAGE/ and questions.LANGUAGE.json")
	flag.StringVar(&s.languages, "languages", "en,zh", "the languages, as a `LIST`")
	flag.StringVar(&s.arms, "arms", strings.Join(armNames(), ","), "the arms, as a `LIST`")
	flag.UintVar(&s.questions, "questions", 0, "ask only the first `N` questions")
	flag.UintVar(&s.files, "files", 0, "read only `N` files: those with the answers, then the first of the others")
	flag.StringVar(&s.model, "model", "", "the model's `NAME` (default: the offline model)")
	flag.StringVar(&s.baseURL, "base-url", "", "an OpenAI-compatible server's `URL`; a key is read from OPENAI_API_KEY")
	flag.StringVar(&s.save, "save", "", "add each arm's figures to `FILE`, as a line of JSON")
	flag.StringVar(&s.from, "from", "", "run nothing, and report the figures saved in `FILE`")
	flag.StringVar(&s.table, "table", "", "write the table to `FILE` too, as Markdown")
	flag.StringVar(&s.chart, "chart", "", "draw the chart in `FILE`, as SVG")
	flag.BoolVar(&s.replay, "replay", false, "record each run, and check that it replays exactly")
	if flag.Parse(); flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := s.run(ctx, os.Stdout, os.Stderr)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "isolation:", err)
		os.Exit(1)
	}
}

// run reports the arms that finished, even if a later one did not.
func (s settings) run(ctx context.Context, stdout, progress io.Writer) error {
	var rows []row
	var err error
	if s.from != "" {
		rows, err = loadRows(s.from)
	} else {
		rows, err = s.measureAll(ctx, progress)
	}
	if len(rows) == 0 {
		return err
	}
	trials := trialsOf(rows)
	_, printErr := io.WriteString(stdout, table(trials))
	return errors.Join(err, printErr, writeIfNamed(s.table, table(trials)), writeIfNamed(s.chart, chart(trials)))
}

func (s settings) measureAll(ctx context.Context, progress io.Writer) (rows []row, _ error) {
	corpora, chosen, err := s.plan()
	if err != nil {
		return nil, err
	}
	model, err := s.connect()
	if err != nil {
		return nil, err
	}
	scratch, err := os.MkdirTemp("", "airlock-isolation-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	l, err := newLab(ctx, model, scratch)
	if err != nil {
		return nil, err
	}
	l.replay = s.replay
	for _, c := range corpora {
		for _, a := range chosen {
			_, _ = fmt.Fprintf(progress, "%s: %s\n", c.language, a.title)
			measured, err := l.measure(ctx, c, a)
			if err != nil {
				return rows, fmt.Errorf("the arm %s in %s: %w", a.name, c.language, err)
			}
			rows = append(rows, measured)
			if err := saveRow(s.save, measured); err != nil {
				return rows, err
			}
		}
	}
	return rows, nil
}

// plan finds every mistake in the flags and the data before anything is spent.
func (s settings) plan() (corpora []corpus, chosen []arm, _ error) {
	for name := range strings.SplitSeq(s.arms, ",") {
		a, err := armNamed(strings.TrimSpace(name))
		if err != nil {
			return nil, nil, err
		}
		chosen = append(chosen, a)
	}
	for language := range strings.SplitSeq(s.languages, ",") {
		c, err := loadCorpus(s.data, strings.TrimSpace(language), s.files, s.questions)
		if err != nil {
			return nil, nil, err
		}
		corpora = append(corpora, c)
	}
	return corpora, chosen, nil
}

func (s settings) connect() (host.Model, error) {
	if s.baseURL == "" && cmp.Or(s.model, offline.Name) == offline.Name {
		return offline.New(), nil
	}
	key := os.Getenv("OPENAI_API_KEY")
	if s.model == "" || s.baseURL == "" && key == "" {
		return nil, errors.New("a real model needs --model, with --base-url or OPENAI_API_KEY")
	}
	return openai.New(openai.Options{Model: s.model, BaseURL: s.baseURL, APIKey: key})
}

func writeIfNamed(path, text string) error {
	if path == "" {
		return nil
	}
	return os.WriteFile(path, []byte(text), 0o644)
}
