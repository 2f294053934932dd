package workspace

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// Patch returns the proposed changes in the form that git apply takes, and no
// bytes if there are none. It needs [Options.Propose], and works after Close.
// It waits for a command in [Workspace.Stage].
//
// If the workspace is a folder in a repository, paths start at the repository's
// top, as git would otherwise skip them. The patch is for the operator: it
// quotes files whatever an agent may read.
func (w *Workspace) Patch() ([]byte, error) {
	if w.proposals == nil {
		return nil, errors.New("there is no patch: the workspace was opened without Propose, so changes were made in place")
	}
	var p patch
	prefix := ""
	if top, found := findRepository(w.spellings[0]); found {
		inside, err := filepath.Rel(top, w.spellings[0])
		if err != nil {
			return nil, err
		}
		if p.settings = settingsAt(top); inside != "." {
			prefix = filepath.ToSlash(inside) + "/"
		}
	}
	w.atRest(func() {
		for _, name := range w.changedPaths() {
			proposed := w.proposals.at(splitPath(name))
			p.addFile(prefix+name, proposed.base, proposed.file())
		}
	})
	return p.Bytes(), nil
}

// settingsAt returns nil, which means git's defaults, if it finds no config.
func settingsAt(top string) gitSettings {
	const maxConfigBytes = 1 << 20
	name := filepath.Join(top, gitFolder, "config")
	if info, err := os.Lstat(name); err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(name)
	if err != nil {
		return nil
	}
	defer release(file)
	config, _ := io.ReadAll(io.LimitReader(file, maxConfigBytes))
	return readGitSettings(config)
}

type patch struct {
	bytes.Buffer
	settings gitSettings
}

func (p *patch) addFile(name string, before, after *version) {
	from, to := quoteName("a/"+name), quoteName("b/"+name)
	fmt.Fprintf(&p.Buffer, "diff --git %s %s\n", from, to)
	ids, sharedMode := p.objectID(before)+".."+p.objectID(after), ""
	switch {
	case before == nil:
		fmt.Fprintf(&p.Buffer, "new file mode %s\n", gitMode(after))
		before, from = &version{}, "/dev/null"
	case after == nil:
		fmt.Fprintf(&p.Buffer, "deleted file mode %s\n", gitMode(before))
		after, to = &version{}, "/dev/null"
	case gitMode(before) != gitMode(after):
		fmt.Fprintf(&p.Buffer, "old mode %s\nnew mode %s\n", gitMode(before), gitMode(after))
	default:
		sharedMode = " " + gitMode(after)
	}
	if bytes.Equal(before.content, after.content) {
		return
	}
	fmt.Fprintf(&p.Buffer, "index %s%s\n", ids, sharedMode)
	// Git applies hunks that hold NUL, and nobody can read a binary patch.
	if (hasNUL(before.content) || hasNUL(after.content)) && !readsAsText(before.content) && !readsAsText(after.content) {
		p.WriteString("GIT binary patch\n")
		p.addLiteral(after.content)
		p.addLiteral(before.content)
		return
	}
	fmt.Fprintf(&p.Buffer, "--- %s\n+++ %s\n", from, to)
	p.addHunks(string(before.content), string(after.content))
}

func gitMode(file *version) string {
	if isExecutable(file.mode) {
		return "100755"
	}
	return "100644"
}

// objectID returns git's name for a file's content, by which it checks a binary patch.
func (p *patch) objectID(file *version) string {
	digest := p.settings.newHash()
	if file == nil {
		return strings.Repeat("00", digest.Size())
	}
	digest.Write(fmt.Appendf(nil, "blob %d\x00", len(file.content)))
	digest.Write(file.content)
	return fmt.Sprintf("%x", digest.Sum(nil))
}

// quoteName writes a name as a C string, unless git can read it as it is.
func quoteName(name string) string {
	var quoted strings.Builder
	for _, b := range []byte(name) {
		switch {
		case b == '"' || b == '\\':
			quoted.Write([]byte{'\\', b})
		case b < ' ' || b > '~':
			fmt.Fprintf(&quoted, `\%03o`, b)
		default:
			quoted.WriteByte(b)
		}
	}
	if quoted.Len() == len(name) && !strings.Contains(name, " ") {
		return name
	}
	return `"` + quoted.String() + `"`
}
