// Market-research splits a question three ways, runs the parts in parallel, and
// has the parent merge them. It uses the offline model and the notes beside it.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/build"
	"github.com/airlock/airlock/guests/builtin"
	"github.com/airlock/airlock/host/workspace"
	"github.com/airlock/airlock/runtime"
)

func main() {
	notes := flag.String("dir", "examples/market-research/notes", "the `FOLDER` that holds demand, rivals and rules")
	flag.Parse()
	result, err := study(context.Background(), runtime.Options{}, *notes, "cargo bikes")
	if err != nil {
		log.Fatal(err)
	}
	show(os.Stdout, result)
}

func study(ctx context.Context, options runtime.Options, notes, product string) (result abi.Result, err error) {
	files, err := workspace.Open(notes, workspace.Options{})
	if err != nil {
		return result, err
	}
	defer func() { err = errors.Join(err, files.Close()) }()
	options.Tools = files.Tools()
	airlock, err := runtime.New(options)
	if err != nil {
		return result, err
	}
	defer airlock.Close()

	research, err := airlock.Load(ctx, builtin.Module())
	if err != nil {
		return result, err
	}
	module, err := build.Go(ctx, "github.com/airlock/airlock/examples/market-research/agent")
	if err != nil {
		return result, err
	}
	parent, err := airlock.Load(ctx, module)
	if err := errors.Join(err, airlock.Register("research", research)); err != nil {
		return result, err
	}
	return airlock.Run(ctx, parent, abi.Brief{Goal: product}, runtime.RunOptions{
		Allow:  []string{"Agent(research)"},
		PassOn: []string{"Agent(reader)", "Glob", "Grep", "Read"},
		Limits: abi.Limits{Tokens: 50_000},
	})
}

func show(w io.Writer, result abi.Result) {
	lines := []string{result.Conclusion}
	for _, item := range result.Evidence {
		lines = append(lines, fmt.Sprintf("from %s:%d, verified: %t", item.Source, item.Line, item.Verified))
	}
	for _, line := range append(lines, result.Uncertainties...) {
		_, _ = fmt.Fprintln(w, line)
	}
	usage := result.Usage
	_, _ = fmt.Fprintf(w, "%s: %d agents took %d tokens, of which the parent saw %d\n", result.Status, usage.Children+1, usage.TotalTokens, usage.PeakWindow)
}
