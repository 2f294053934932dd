package workspace

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/airlock/airlock/abi"
)

const (
	maxPathBytes = 4096
	maxDepth     = 128
)

// A path is the names that lead from the workspace to a file. The workspace
// itself is the empty path.
type path []string

func splitPath(native string) path {
	return slices.DeleteFunc(strings.Split(filepath.ToSlash(native), "/"), func(name string) bool {
		return name == "" || name == "."
	})
}

func (p path) String() string {
	if len(p) == 0 {
		return "."
	}
	return strings.Join(p, "/")
}

func (p path) child(name string) path { return append(slices.Clip(p), name) }

func (p path) parent() path { return p[:len(p)-1] }

// liesIn reports whether p is folder or is below it, by any spelling.
func (p path) liesIn(folder path) bool {
	return len(p) >= len(folder) && slices.EqualFunc(p[:len(folder)], folder, func(a, b string) bool {
		return plainName(a) == plainName(b)
	})
}

// display quotes a path that could otherwise pass for several lines of output.
func (p path) display() string {
	text := p.String()
	breaks := func(r rune) bool { return unicode.IsControl(r) || unicode.In(r, unicode.Zl, unicode.Zp) }
	if !utf8.ValidString(text) || strings.ContainsFunc(text, breaks) {
		return strconv.Quote(text)
	}
	return text
}

// parsePath reads a path argument, without looking at the disk.
func (w *Workspace) parsePath(argument, text string) (path, error) {
	if strings.ContainsRune(text, 0) {
		return nil, abi.Errorf(abi.BadRequest, "%s holds a NUL character", argument)
	}
	if len(text) > maxPathBytes {
		return nil, abi.Errorf(abi.BadRequest, "%s is longer than %d bytes", argument, maxPathBytes)
	}
	parsed, inside := w.within(filepath.Clean(text))
	if !inside {
		return nil, abi.Errorf(abi.Denied, "%s is outside the workspace", argument)
	}
	if len(parsed) > maxDepth {
		return nil, abi.Errorf(abi.BadRequest, "%s is more than %d names deep", argument, maxDepth)
	}
	return parsed, nil
}

// within turns a clean host path, relative to the workspace or absolute, into a path.
func (w *Workspace) within(native string) (path, bool) {
	if filepath.IsLocal(native) {
		return splitPath(native), true
	}
	for _, root := range w.spellings {
		if relative, err := filepath.Rel(root, native); err == nil && filepath.IsLocal(relative) {
			return splitPath(relative), true
		}
	}
	return nil, false
}
