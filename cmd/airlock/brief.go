package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/pflag"

	"github.com/airlock/airlock/abi"
)

const stdinName = "-"

var errNoGoal = errors.New("the agent has nothing to do: give a goal, --input or a --brief with one of them")

type briefFlags struct {
	file, input, schema string
	attach              []string
}

func (f *briefFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.file, "brief", "", "read the brief from a JSON `FILE`, or - for standard input")
	flags.StringVar(&f.input, "input", "", "give the agent `JSON` as its typed input")
	flags.StringVar(&f.schema, "output-schema", "", "require output that fits the JSON Schema in `FILE`")
	flags.StringArrayVar(&f.attach, "attach", nil, "put a text `FILE` in the brief, or - for standard input")
}

// read builds the brief. The goal and --input replace those of the file.
func (f *briefFlags) read(ctx context.Context, goal []string, limit int64, stdin io.Reader, stderr io.Writer) (brief abi.Brief, err error) {
	paths := append([]string{f.file, f.schema}, f.attach...)
	if first := slices.Index(paths, stdinName); first >= 0 && slices.Contains(paths[first+1:], stdinName) {
		return brief, errors.New("standard input can be read only once")
	}
	source := briefSource{ctx, limit, stdin, stderr}
	if f.file != "" {
		text, err := source.text("--brief", f.file)
		if err != nil {
			return brief, err
		}
		if err := abi.Decode([]byte(text), &brief); err != nil {
			return brief, fmt.Errorf("the brief in %s: %w", f.file, err)
		}
	}
	if len(goal) > 0 {
		brief.Goal = goal[0]
	}
	if f.input != "" {
		if err := abi.Decode([]byte(f.input), new(any)); err != nil {
			return brief, fmt.Errorf("--input: %w", err)
		}
		brief.Input = json.RawMessage(f.input)
	}
	if f.schema != "" {
		text, err := source.text("--output-schema", f.schema)
		if err != nil {
			return brief, err
		}
		if err := abi.Decode([]byte(text), &brief.OutputSchema); err != nil {
			return brief, fmt.Errorf("the schema in %s: %w", f.schema, err)
		}
	}
	for _, path := range f.attach {
		resource := abi.Resource{Name: filepath.ToSlash(path)}
		if path == stdinName {
			resource.Name = "stdin"
		}
		if resource.Content, err = source.text("--attach", path); err != nil {
			return brief, err
		}
		brief.Resources = append(brief.Resources, resource)
	}
	return brief, nil
}

type briefSource struct {
	ctx    context.Context
	limit  int64
	stdin  io.Reader
	stderr io.Writer
}

func (s briefSource) text(flag, path string) (string, error) {
	// A file can be twice its text, as in UTF-16. The runtime checks the text.
	most := 2*s.limit + 2
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = s.readAtMost(path, most+1)
		done <- err
	}()
	select {
	case err := <-done:
		if err != nil {
			return "", fmt.Errorf("read %s: %w", flag, err)
		}
	case <-s.ctx.Done():
		return "", abi.Failf(abi.Cancelled, "the run was cancelled before its brief was read")
	}
	if int64(len(data)) > most {
		return "", abi.Failf(abi.InvalidBrief, "%s is larger than a brief's limit of %s", path, abi.Size(s.limit)).
			Over("max-brief", s.limit, 0, int64(len(data)))
	}
	return decodeText(path, data, s.stderr)
}

func (s briefSource) readAtMost(path string, most int64) ([]byte, error) {
	if path == stdinName {
		return io.ReadAll(io.LimitReader(s.stdin, most))
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, most))
}
