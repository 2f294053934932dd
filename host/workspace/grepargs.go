package workspace

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
)

const grepDescription = "Searches the text files in the workspace for a regular expression (RE2 syntax). " +
	"It leaves out .git, and says how many files it could not search. A long result comes in pages."

const (
	modeContent = "content"
	modeFiles   = "files_with_matches"
	modeCount   = "count"

	maxContext = 200
)

type grepArgs struct {
	Pattern     string `json:"pattern" jsonschema:"The regular expression."`
	Path        string `json:"path,omitempty" jsonschema:"The file or folder to search. The default is the workspace."`
	Glob        string `json:"glob,omitempty" jsonschema:"Search only files that match, such as *.{ts,tsx}. A leading ! inverts it."`
	Type        string `json:"type,omitempty" jsonschema:"Search only files of one type, such as go, js, py or rust."`
	OutputMode  string `json:"output_mode,omitempty" jsonschema:"Show matching lines, paths (the default), or each file's count of matching lines."`
	IgnoreCase  bool   `json:"-i,omitempty" jsonschema:"Ignore letter case."`
	LineNumbers *bool  `json:"-n,omitempty" jsonschema:"Show line numbers in content mode. The default is true."`
	After       *int   `json:"-A,omitempty" jsonschema:"Lines to show after each match, in content mode."`
	Before      *int   `json:"-B,omitempty" jsonschema:"Lines to show before each match, in content mode."`
	Around      int    `json:"-C,omitempty" jsonschema:"The same as context."`
	Context     int    `json:"context,omitempty" jsonschema:"Lines to show before and after each match, in content mode."`
	Multiline   bool   `json:"multiline,omitempty" jsonschema:"Let a match span lines, and . match a line ending."`
	HeadLimit   int    `json:"head_limit,omitempty" jsonschema:"The most lines or paths to return."`
	Offset      int    `json:"offset,omitempty" jsonschema:"How many lines or paths of the result to pass over first."`
	Cursor      string `json:"cursor,omitempty" jsonschema:"Where to go on, as the previous page gave it."`
}

// context returns the number of lines to show on each side of a match.
func (a *grepArgs) context() (before, after int) {
	around := cmp.Or(a.Context, a.Around)
	return *cmp.Or(a.Before, &around), *cmp.Or(a.After, &around)
}

func (a *grepArgs) validate() error {
	if a.Pattern == "" {
		return abi.Errorf(abi.BadRequest, "pattern is required")
	}
	if !slices.Contains([]string{"", modeContent, modeFiles, modeCount}, a.OutputMode) {
		return abi.Errorf(abi.BadRequest, "output_mode must be %s, %s or %s, but is %.40q", modeContent, modeFiles, modeCount, a.OutputMode)
	}
	before, after := a.context()
	return checkNumbers(
		number{"context", a.Context, maxContext}, number{"-C", a.Around, maxContext},
		number{"-B", before, maxContext}, number{"-A", after, maxContext},
		number{"head_limit", a.HeadLimit, math.MaxInt}, number{"offset", a.Offset, math.MaxInt})
}

// fileFilter turns the arguments glob and type into what a walk wants.
func (r *request) fileFilter(args grepArgs, base path) (func(relation, path) bool, error) {
	var required []pattern
	var unwanted pattern
	if args.Type != "" {
		glob, known := fileTypes[args.Type]
		if !known {
			return nil, abi.Errorf(abi.BadRequest, "type %.40q is not one of %s; use glob instead",
				args.Type, strings.Join(slices.Sorted(maps.Keys(fileTypes)), ", "))
		}
		ofType, err := r.compile(nil, "**/"+glob)
		if err != nil {
			return nil, badPattern("type", err)
		}
		required = append(required, ofType)
	}
	if glob, inverted := strings.CutPrefix(args.Glob, "!"); glob != "" {
		compiled, err := r.compileFilter(base, glob)
		if err != nil {
			return nil, badPattern("glob", err)
		}
		if inverted {
			unwanted = compiled.withContents()
		} else {
			required = append(required, compiled)
		}
	}
	return func(related relation, name path) bool {
		lacks := func(p pattern) bool { return !p.has(related, &r.meter, name) }
		return !slices.ContainsFunc(required, lacks) && !unwanted.has(matches, &r.meter, name)
	}, nil
}

// compileFilter matches a bare name at any depth. Models write a glob with a
// slash from the workspace as often as from base, so it takes both.
func (r *request) compileFilter(base path, glob string) (pattern, error) {
	if !strings.Contains(glob, "/") {
		return r.compile(base, "**/"+glob)
	}
	fromBase, err := r.compile(base, glob)
	if err != nil || len(base) == 0 {
		return fromBase, err
	}
	fromRoot, err := r.compile(nil, glob)
	return append(fromBase, fromRoot...), err
}
