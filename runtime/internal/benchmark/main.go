// Benchmark measures Airlock beside its peers, in one run, and prints ratios with their spread.
//
//	go run ./runtime/internal/benchmark [-measure run,go] [-rounds 9] [-smoke]
//
// A row whose peer or guest needs Python or Rust is skipped where that is
// missing, which under CI=true is a failure. A missed target is not one.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"time"
)

// A measure has contenders race, and returns the rows that compare them.
type measure struct {
	name string
	take func(context.Context, *bench) ([]row, error)
	// elsewhere is set if Airlock runs in other processes, where -cpuprofile and -cputime do not reach.
	elsewhere bool
}

var measures = []measure{
	{"run", wholeRun, false},
	{"go", goCode, false},
	{"rust", rustCode, false},
	{"numeric", numericCode, false},
	{"memory", liveMemory, true},
	{"calls", modelCalls, false},
	{"children", children, false},
	{"start", start, true},
}

type settings struct {
	measures       []measure
	rounds         int
	smoke, cpuTime bool
	// alone leaves the peers out.
	alone                   bool
	cpuProfile, heapProfile string
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "benchmark:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	if encoded := os.Getenv(crowdVariable); encoded != "" {
		return printWeight(ctx, encoded)
	}
	chosen, err := parseFlags(args)
	if err != nil {
		return err
	}
	scratch, err := newScratch()
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	var rows []row
	var failures []error
	for _, m := range chosen.measures {
		began := time.Now()
		b := &bench{settings: chosen, scratch: scratch}
		taken, err := m.take(ctx, b)
		b.close()
		if ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", m.name, err))
			continue
		}
		fmt.Fprintf(os.Stderr, "%s took %.0f s\n", m.name, time.Since(began).Seconds())
		rows = append(rows, taken...)
	}
	fmt.Printf("\n%s\n\n%s", chosen.method(), table(rows))
	if os.Getenv("CI") == "true" && !chosen.alone && slices.ContainsFunc(rows, func(r row) bool { return r.skipped() != "" }) {
		failures = append(failures, errors.New("rows were skipped, and CI=true"))
	}
	return errors.Join(failures...)
}

func parseFlags(args []string) (s settings, _ error) {
	var known []string
	for _, m := range measures {
		known = append(known, m.name)
	}
	flags := flag.NewFlagSet("benchmark", flag.ExitOnError)
	names := flags.String("measure", strings.Join(known, ","), "the measures to take")
	flags.IntVar(&s.rounds, "rounds", 9, "the number of turns that each contender takes")
	flags.BoolVar(&s.smoke, "smoke", false, "take one round of little work, only to show that everything runs")
	flags.BoolVar(&s.cpuTime, "cputime", false, "read the process's CPU time, which a busy machine disturbs less than the clock; not for \"start\"")
	flags.BoolVar(&s.alone, "alone", false, "leave the peers out")
	flags.StringVar(&s.cpuProfile, "cpuprofile", "", "profile the rounds of one measure into this `file`; implies -alone")
	flags.StringVar(&s.heapProfile, "memprofile", "", "write the heap of the measure \"memory\", while its agents wait, into this `file`")
	_ = flags.Parse(args) // It exits on an error.
	for name := range strings.SplitSeq(*names, ",") {
		i := slices.Index(known, strings.TrimSpace(name))
		if i < 0 {
			return s, fmt.Errorf("there is no measure %q: choose among %s", name, strings.Join(known, ", "))
		}
		s.measures = append(s.measures, measures[i])
	}
	switch {
	case flags.NArg() > 0:
		return s, fmt.Errorf("%q is not a flag: name measures with -measure", flags.Arg(0))
	case s.rounds < 1:
		return s, errors.New("-rounds must be 1 or more")
	case s.cpuProfile != "" && len(s.measures) > 1:
		return s, errors.New("a profile is of one measure: name it with -measure")
	case s.cpuProfile != "" && s.measures[0].elsewhere:
		return s, fmt.Errorf("%q runs Airlock in other processes, which -cpuprofile does not reach", s.measures[0].name)
	case s.cpuTime && processTime() == 0:
		return s, errors.New("-cputime does not work on this system")
	}
	if s.smoke {
		s.rounds = 1
	}
	s.alone = s.alone || s.cpuProfile != ""
	return s, nil
}
