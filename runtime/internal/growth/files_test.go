//go:build unix

package growth

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host/workspace"
	"github.com/airlock/airlock/runtime"
)

var fileJobs = []job{
	{"read/file", 250, "KB, page by page", func(l *lab, n int) func() {
		return l.overFile(l.prose(1000*n), read(oneFile))
	}},
	{"read/line", 250, "KB on one line, page by page", func(l *lab, n int) func() {
		return l.overFile(strings.ReplaceAll(l.prose(1000*n), "\n", " "), read(oneFile))
	}},
	{"read/folder", 120, "files in one folder, each read", func(l *lab, n int) func() {
		return l.withFiles(runtime.Options{}, l.notes(n, flatName)).play(listOf(n, func(i int) abi.Request { return read(flatName(i)) })...)
	}},
	{"read/resources", 120, "files that a brief names", func(l *lab, n int) func() {
		resources := listOf(n, func(i int) abi.Resource { return abi.Resource{Name: flatName(i)} })
		return l.run(l.withFiles(runtime.Options{}, l.notes(n, flatName)).script(readBrief), abi.Brief{Goal: "Read.", Resources: resources}, allowAll)
	}},
	{"grep/file", 300, "KB, with every page of matches", func(l *lab, n int) func() {
		return l.overFile(l.prose(1000*n), grep)
	}},
	{"grep/folder", 300, "files in one folder, with every page of matches", func(l *lab, n int) func() {
		return l.withFiles(runtime.Options{}, l.notes(n, flatName)).paging(grep)
	}},
	{"glob/folder", 1000, "files in one folder, page by page", func(l *lab, n int) func() {
		return l.withFiles(runtime.Options{}, l.notes(n, flatName)).paging(glob)
	}},
	{"glob/tree", 500, "files, 5 to a folder, page by page", func(l *lab, n int) func() {
		nested := func(i int) string { return fmt.Sprintf("%d/%d/%s", i/100, i/5, flatName(i)) }
		return l.withFiles(runtime.Options{}, l.notes(n, nested)).paging(glob)
	}},
	{"edit/file", 100, "KB, with a change in every tenth line", func(l *lab, n int) func() {
		return l.withFiles(runtime.Options{}, map[string]string{oneFile: l.marked(n)}).play(edit(oneFile, "old", "new"), edit(oneFile, "new", "old"))
	}},
	{"edit/folder", 15, "files in one folder, each changed twice", func(l *lab, n int) func() {
		var edits []abi.Request
		for i := range n {
			edits = append(edits, edit(flatName(i), "The", "A new"), edit(flatName(i), "A new", "The"))
		}
		return l.withFiles(runtime.Options{}, l.notes(n, flatName)).play(edits...)
	}},
	{"edit/patch", 100, "KB with a change in every tenth line, proposed as a patch", func(l *lab, n int) func() {
		dir := l.folder(map[string]string{oneFile: l.marked(n)})
		return func() {
			var files *workspace.Workspace
			var change func()
			l.aside(func() {
				files = must(workspace.Open(dir, workspace.Options{Propose: true}))
				change = l.start(runtime.Options{Tools: files.Tools()}).play(edit(oneFile, "old", "new"))
			})
			change()
			l.want(bytes.Count(must(files.Patch()), []byte("\n+new")), n, "new lines")
			l.Close()
			check(files.Close())
		}
	}},
	{"write/folder", 40, "new files in one folder", func(l *lab, n int) func() {
		dir := l.folder(nil)
		write := l.withFolder(runtime.Options{}, dir).play(listOf(n, func(i int) abi.Request {
			return use("Write", object{"file_path": "new/" + flatName(i), "content": l.sentence()})
		})...)
		return func() {
			write()
			l.aside(func() { check(os.RemoveAll(filepath.Join(dir, "new"))) })
		}
	}},
}

const oneFile = "notes.md"

var (
	flatName = numbered("note-%05d.md")
	grep     = use("Grep", object{"pattern": "b[aeiou]d", "output_mode": "content"})
	glob     = use("Glob", object{"pattern": "**/*.md"})
)

func read(name string) abi.Request { return use("Read", object{"file_path": name}) }

func edit(name, from, to string) abi.Request {
	return use("Edit", object{"file_path": name, "old_string": from, "new_string": to, "replace_all": true})
}

// marked has the line "old" after each KB.
func (l *lab) marked(kilobytes int) string {
	return strings.Join(listOf(kilobytes, func(int) string { return l.prose(1000) + "old\n" }), "")
}

func (l *lab) notes(n int, name func(int) string) map[string]string {
	files := map[string]string{}
	for i := range n {
		files[name(i)] = l.prose(500)
	}
	return files
}

func (l *lab) folder(files map[string]string) string {
	dir := l.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		check(os.MkdirAll(filepath.Dir(path), 0o700))
		check(os.WriteFile(path, []byte(text), 0o600))
	}
	return dir
}

func (l *lab) withFiles(options runtime.Options, files map[string]string) *lab {
	return l.withFolder(options, l.folder(files))
}

func (l *lab) withFolder(options runtime.Options, dir string) *lab {
	// The rounds together write more than one run may.
	files := must(workspace.Open(dir, workspace.Options{MaxWritten: 1 << 40}))
	l.Cleanup(func() { check(files.Close()) })
	options.Tools = files.Tools()
	return l.start(options)
}

// overFile pages through one file. It touches it each time, so that no cached index serves.
func (l *lab) overFile(text string, first abi.Request) func() {
	dir := l.folder(map[string]string{oneFile: text})
	pages := l.withFolder(runtime.Options{}, dir).paging(first)
	return func() {
		check(os.Chtimes(filepath.Join(dir, oneFile), time.Time{}, time.Now().Add(-time.Hour)))
		pages()
	}
}

// paging finds the request for each page of a tool's output, and plays them all.
func (l *lab) paging(request abi.Request) func() {
	var pages []abi.Request
	l.succeeded(l.Lead(l.ctx, func(send func([]byte) []byte) {
		for request.Args != nil {
			pages = append(pages, request)
			reply := abi.Reply[abi.ToolReply]{OK: new(abi.ToolReply)}
			check(json.Unmarshal(send(encoded(request)), &reply))
			request.Args = reply.OK.Next
		}
		send(encoded(finish(abi.Result{Conclusion: "Done."})))
	}, anyBrief, allowAll))
	return l.play(pages...)
}
