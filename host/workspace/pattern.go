package workspace

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

var errPatternLeaves = errors.New(`it is outside the workspace, or holds ".."`)

// A pattern is a glob with its braces expanded and each alternative split at
// slashes. In that form, matching takes at most the product of the two lengths,
// and a walk can tell which folders are worth entering.
type pattern []alternative

type alternative []segment

// A segment is a name, or if wild a glob for one name.
type segment struct {
	text string
	wild bool
}

var anyDepth = segment{"**", true}

// compile reads a glob that is relative to base, or absolute within the workspace.
func (r *request) compile(base path, glob string) (pattern, error) {
	if len(glob) > maxPathBytes {
		return nil, fmt.Errorf("it is longer than %d bytes", maxPathBytes)
	}
	if relative, ok := r.trimRoot(glob); ok {
		base, glob = nil, relative
	} else if strings.HasPrefix(glob, "/") || filepath.IsAbs(glob) {
		return nil, errPatternLeaves
	}
	if !doublestar.ValidatePattern(glob) {
		return nil, errors.New("it has an unmatched bracket or brace, or ends in a backslash")
	}
	expanded, err := expandBraces(glob)
	if err != nil {
		r.meter.add(maxExpandedBytes)
		return nil, err
	}
	compiled := make(pattern, len(expanded))
	for i, text := range expanded {
		r.meter.add(entryCost + 16*(len(base)+len(text)))
		for _, name := range base {
			compiled[i] = append(compiled[i], segment{text: name})
		}
		compiled[i] = append(compiled[i], splitSegments(text)...)
		if slices.Contains(compiled[i], segment{text: ".."}) {
			return nil, errPatternLeaves
		}
	}
	return compiled, nil
}

func (w *Workspace) trimRoot(glob string) (string, bool) {
	for _, root := range w.spellings {
		root = strings.TrimSuffix(filepath.ToSlash(root), "/") + "/"
		for _, prefix := range []string{root, escapeGlob(root)} {
			if strings.HasPrefix(glob+"/", prefix) {
				return "./" + glob[min(len(prefix), len(glob)):], true
			}
		}
	}
	return "", false
}

func splitSegments(glob string) (segments alternative) {
	folder := strings.HasSuffix(glob, "/")
	for glob != "" {
		var name strings.Builder
		n, wild := 0, false
		for n < len(glob) && glob[n] != '/' {
			token := glob[n : n+tokenLength(glob[n:])]
			wild = wild || strings.IndexByte("*?[", token[0]) >= 0
			name.WriteString(strings.TrimPrefix(token, `\`))
			n += len(token)
		}
		if wild {
			segments = append(segments, segment{glob[:n], true})
		} else if n > 0 && name.String() != "." {
			segments = append(segments, segment{name.String(), false})
		}
		glob = strings.TrimPrefix(glob[n:], "/")
	}
	if folder {
		// What is in a folder, and not a file that has its name.
		segments = append(segments, anyDepth, segment{"*", true})
	}
	return segments
}

// withContents extends each alternative that ends in a plain name to what is below it.
func (p pattern) withContents() pattern {
	for i, a := range p {
		if len(a) == 0 || !a[len(a)-1].wild {
			p[i] = append(a, anyDepth)
		}
	}
	return p
}

// escapeGlob returns the glob that matches exactly text.
var escapeGlob = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`, `{`, `\{`, `}`, `\}`).Replace

// A relation is a question about a pattern and a path. It is false once the meter has stopped.
type relation func(alternative, *meter, path) bool

func (p pattern) has(related relation, m *meter, name path) bool {
	return slices.ContainsFunc(p, func(a alternative) bool { return related(a, m, name) })
}

// matches is the relation of a pattern to the paths that it describes.
func matches(a alternative, m *meter, name path) bool {
	// Only the latest ** ever has to take more names.
	retry, taken := -1, 0
	i := 0
	for n := 0; n < len(name); {
		switch {
		case !m.add(1):
			return false
		case i < len(a) && a[i] == anyDepth:
			i++
			retry, taken = i, n
		case i < len(a) && a[i].accepts(m, name[n]):
			i, n = i+1, n+1
		case retry >= 0:
			taken++
			i, n = retry, taken
		default:
			return false
		}
	}
	return !slices.ContainsFunc(a[i:], func(s segment) bool { return !m.add(1) || s != anyDepth })
}

// reaches is the relation of a pattern to the folders below which it may match.
func reaches(a alternative, m *meter, folder path) bool {
	for i, name := range folder {
		if !m.add(1) || i == len(a) {
			return false
		}
		if a[i] == anyDepth {
			return true
		}
		if !a[i].accepts(m, name) {
			return false
		}
	}
	return len(a) > len(folder)
}

func (s segment) accepts(m *meter, name string) bool {
	if !s.wild {
		return s.text == name
	}
	return m.add(len(name)*(1+len(s.text)/8)) && doublestar.MatchUnvalidated(s.text, name)
}
