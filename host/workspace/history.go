package workspace

import (
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/airlock/airlock/abi"
)

// historyParts are what git needs of .git, beside its objects, index and
// settings. Hooks, logs and FETCH_HEAD, which can hold credentials, are not among them.
var historyParts = []string{"HEAD", "ORIG_HEAD", "MERGE_HEAD", "packed-refs", "shallow", "refs", "reftable", "info/exclude"}

var (
	errNarrowRead = errors.New("history shows every file, and Read is granted for only some")
	errGitApart   = errors.New("the repository is kept outside the workspace's own .git folder")
)

// A history builds the stand-in for .git that commands get to read.
type history struct {
	*plan
	stage *stage
}

// showHistory mounts a stand-in for .git, or says why there is none.
func (v *view) showHistory(p *plan, shown *View) error {
	if v.mounted {
		v.mounted = false
		if err := errors.Join(v.trash(historyFolder), v.trash(inView(gitFolder))); err != nil {
			return err
		}
	}
	top, found := findRepository(p.spellings[0])
	if !found {
		return nil
	}
	why := errGitApart
	if top == p.spellings[0] {
		why = history{p, v.stage}.build()
	}
	if why != nil {
		if _, worded := errors.AsType[*refusal](why); worded || isMissing(why) {
			shown.NoHistory = "a part of .git is " + p.refusalOf(why).kind
		} else {
			shown.NoHistory = cause(why).Error()
		}
		return v.trash(historyFolder)
	}
	v.mounted = true
	shown.ReadOnly = []Mount{
		{Host: filepath.Join(v.dir, historyFolder), Path: gitFolder},
		{Host: filepath.Join(top, gitFolder, "objects"), Path: gitFolder + "/objects"},
	}
	return errors.Join(v.trash(inView(gitFolder)), v.root.Mkdir(inView(gitFolder), 0o755))
}

// coversAll is the relation of a pattern that matches every file, whatever the path.
func coversAll(a alternative, _ *meter, _ path) bool {
	if n := len(a) - 1; n > 0 && a[n] == (segment{"*", true}) {
		a = a[:n]
	}
	return len(a) > 0 && !slices.ContainsFunc(a, func(s segment) bool { return s != anyDepth })
}

func (h history) build() error {
	if !h.granted(coversAll, nil) {
		return errNarrowRead
	}
	objects, err := h.find(path{"objects"})
	if objects.close(); err != nil || !objects.info.IsDir() {
		return errGitApart
	}
	if slices.ContainsFunc(h.exclusions, func(e exclusion) bool { return e.inside.liesIn(objects.real) }) {
		return errExcluded
	}
	for _, folder := range []string{"objects", "refs", "info"} {
		if err := h.stage.root.MkdirAll(historyFolder+"/"+folder, 0o755); err != nil {
			return err
		}
	}
	for _, part := range historyParts {
		if err := h.copy(splitPath(part)); err != nil {
			return err
		}
	}
	config, _, err := h.read(path{"config"})
	if err != nil && !isMissing(err) {
		return err
	}
	settings := readGitSettings(config)
	if err := h.write(path{"config"}, settings.forView()); err != nil {
		return err
	}
	return h.copyIndex(settings)
}

func (h history) copyIndex(settings gitSettings) error {
	index, modified, err := h.read(path{"index"})
	if isMissing(err) {
		return nil
	} else if err != nil {
		return err
	}
	if index, err = maskIndex(index, settings.newHash(), h.hides); err != nil {
		return err
	}
	// git compares the content of files that are no older than the index.
	modified = modified.Truncate(time.Second)
	return errors.Join(h.write(path{"index"}, index), h.stage.root.Chtimes(historyFolder+"/index", modified, modified))
}

// find looks below .git. A link there could lead to any file, so it is refused.
func (h history) find(part path) (*resolver, error) {
	found, err := h.resolve(slices.Concat(path{gitFolder}, part))
	if found.links > 0 {
		err = &refusal{code: abi.Unsupported, kind: "a link"}
	}
	return found, err
}

func (h history) read(part path) ([]byte, time.Time, error) {
	found, err := h.find(part)
	defer found.close()
	if err != nil {
		return nil, time.Time{}, err
	}
	if !found.info.Mode().IsRegular() {
		return nil, time.Time{}, kindRefusal(found.info.Mode())
	}
	content, err := h.readWhole(&found.node)
	return content, found.info.ModTime(), err
}

func (h history) write(part path, content []byte) error {
	if !h.size.take(entryBytes + int64(len(content))) {
		return errViewFull
	}
	return h.stage.root.WriteFile(historyFolder+"/"+part.String(), content, 0o644)
}

// copy copies a file or a folder, if it exists.
func (h history) copy(part path) error {
	found, err := h.find(part)
	defer found.close()
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case !found.info.IsDir():
		content, _, err := h.read(part)
		if err != nil {
			return err
		}
		return h.write(part, content)
	}
	folder, err := found.openFolder()
	if err != nil {
		return err
	}
	defer closeFolder(folder)
	entries, err := h.list(folder, found.real, false)
	if err == nil {
		err = h.stage.root.MkdirAll(historyFolder+"/"+part.String(), 0o755)
	}
	for i := 0; i < len(entries) && err == nil; i++ {
		err = h.copy(part.child(entries[i].name()))
	}
	return err
}
