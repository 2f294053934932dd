package workspace

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

const globDescription = "Lists the files in the workspace whose paths match a pattern, sorted by path, " +
	"and names any that cannot be offered. It leaves out .git. A long list comes in pages."

// maxGlobPageBytes bounds a page whose length the caller chose.
const maxGlobPageBytes = 512 << 10

type globArgs struct {
	Pattern string `json:"pattern" jsonschema:"A glob such as **/*.go or src/*.{ts,tsx}. Only ** crosses folders."`
	Path    string `json:"path,omitempty" jsonschema:"The folder that the pattern starts from. The default is the workspace."`
	Limit   int    `json:"limit,omitempty" jsonschema:"The most paths to return."`
	Cursor  string `json:"cursor,omitempty" jsonschema:"Where to go on, as the previous page gave it."`
}

type globData struct {
	Files   []listedFile  `json:"files"`
	Skipped []skippedPath `json:"skipped"`
}

type listedFile struct {
	Path string `json:"path"`
	Size int64  `json:"size"`
	// Target is the real path of a link, which a grant has to cover as well.
	Target string `json:"target,omitempty"`
}

type skippedPath struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

func (r *request) glob(args globArgs) (host.Output, error) {
	base, w, err := r.planGlob(args)
	if err != nil {
		return host.Output{}, err
	}
	p := page{maxBytes: r.pageSize, maxEntries: args.Limit}
	if args.Limit > 0 {
		p.maxBytes = max(r.pageSize, maxGlobPageBytes)
	}
	data := globData{Files: []listedFile{}, Skipped: []skippedPath{}}
	w.visit = func(found finding) error {
		if !data.add(&p, found) {
			args.Path, args.Cursor = base.String(), escapeKey(found.key)
			return errPageFull
		}
		return nil
	}
	err = w.search(base, func(*node) error {
		return abi.Errorf(abi.BadRequest, "path must be a folder, but %s is not", base.display())
	})

	var reply abi.ToolReply
	switch {
	case errors.Is(err, errPageFull):
		reply = p.cut(r.tool, args)
	case err != nil:
		return host.Output{}, err
	default:
		if p.entries == 0 {
			p.note("No files match.")
		}
		reply = p.whole()
	}
	// The walk places a folder as if its name ended in a slash.
	slices.SortFunc(data.Skipped, func(a, b skippedPath) int { return strings.Compare(a.Path, b.Path) })
	reply.Data = encode(data)
	return host.Output{ToolReply: reply}, nil
}

func (r *request) planGlob(args globArgs) (path, *walk, error) {
	if args.Pattern == "" {
		return nil, nil, abi.Errorf(abi.BadRequest, "pattern is required")
	}
	if err := checkNumbers(number{"limit", args.Limit, math.MaxInt}); err != nil {
		return nil, nil, err
	}
	base, err := r.parsePath("path", args.Path)
	if err != nil {
		return nil, nil, err
	}
	wanted, err := r.compile(base, args.Pattern)
	if err != nil {
		return nil, nil, badPattern("pattern", err)
	}
	from, err := unescapeKey(args.Cursor, base)
	wants := func(related relation, name path) bool { return wanted.has(related, &r.meter, name) }
	return base, &walk{request: r, wants: wants, from: from}, err
}

func badPattern(argument string, err error) error {
	code := abi.BadRequest
	if errors.Is(err, errPatternLeaves) {
		code = abi.Denied
	}
	return abi.Errorf(code, "%s cannot be used: %s", argument, err)
}

// add lists a finding, if the page has room for it.
func (d *globData) add(p *page, found finding) bool {
	name := found.named
	if found.skipped == nil {
		if !p.add(name.display() + "\n") {
			return false
		}
		listed := listedFile{Path: name.String(), Size: found.file.info.Size()}
		if target := found.file.real.String(); target != listed.Path {
			listed.Target = target
		}
		d.Files = append(d.Files, listed)
		return true
	}
	if !p.add(fmt.Sprintf("[Skipped %s: %s]\n", name.display(), found.skipped.kind)) {
		return false
	}
	d.Skipped = append(d.Skipped, skippedPath{strings.ToValidUTF8(name.String(), "\uFFFD"), found.skipped.kind})
	return true
}
