package workspace

import (
	"fmt"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

const editDescription = "Replaces exact text in a file in the workspace. old_string must occur once, unless replace_all is set. " +
	"Copy it from the file with its indentation, and without the line numbers that Read adds."

type editArgs struct {
	FilePath   string  `json:"file_path" jsonschema:"The file, relative to the workspace."`
	OldString  *string `json:"old_string" jsonschema:"The text to replace."`
	NewString  *string `json:"new_string" jsonschema:"The text to put in its place."`
	ReplaceAll bool    `json:"replace_all,omitempty" jsonschema:"Replace every occurrence."`
}

// An edit is one call of Edit. Its texts end their lines as Read shows them.
type edit struct {
	*target
	from, to string
	all      bool
}

var errEditMisses = &refusal{code: abi.BadRequest, kind: "unchanged, as the edit failed", advice: "; to say why takes a grant of Read"}

func (r *request) edit(args editArgs) (host.Output, error) {
	if args.FilePath == "" || args.OldString == nil || args.NewString == nil {
		return host.Output{}, abi.Errorf(abi.BadRequest, "file_path, old_string and new_string are required")
	}
	e := edit{from: toLineFeeds(*args.OldString), to: toLineFeeds(*args.NewString), all: args.ReplaceAll}
	if e.from == e.to {
		return host.Output{}, abi.Errorf(abi.BadRequest, "old_string and new_string are the same")
	}
	name, err := r.parsePath("file_path", args.FilePath)
	if err != nil {
		return host.Output{}, err
	}
	if e.target, err = r.locate(name); err != nil {
		return host.Output{}, r.refuse(name, err)
	}
	defer e.close()
	done, err := e.run()
	if err != nil {
		return host.Output{}, r.refuse(name, err)
	}
	return r.report("%s", done), nil
}

func (e *edit) run() (done string, err error) {
	before, err := e.load()
	if err != nil {
		return "", err
	}
	if before == nil {
		return "Created " + e.named.display() + ".", e.createFile()
	}
	reader := e.as("Read")
	readable := reader.grantedAt(matches, e.location) && reader.checkProtection(matches, e.named, e.real) == nil &&
		(!startsWithKey(before.content) || reader.mayHaveKey(e.real))
	where, err := e.change(before)
	if !readable {
		// Any difference between failures would test a guess at the content, and leave no trace.
		if where = ""; err != nil {
			err = errEditMisses
		}
	}
	return "Edited " + e.named.display() + where + ".", err
}

func (e *edit) change(before *version) (where string, err error) {
	file, err := decodeExactly(before.content)
	if err != nil {
		return "", err
	}
	content, count, err := e.replaceIn(file)
	if err != nil {
		return "", err
	}
	passed, _, _ := strings.Cut(file.text, e.from)
	if where = fmt.Sprintf(" at line %d", 1+strings.Count(passed, "\n")); count > 1 {
		where = fmt.Sprintf(" in %d places, the first%s", count, where)
	}
	return where, e.commit(before, before.withContent(content))
}

// createFile serves an empty old_string. As for a command, a new file takes a grant of Write.
func (e *edit) createFile() error {
	if e.from != "" {
		return errMissing
	}
	writer := e.as("Write")
	if err := writer.checkWrite(e.named); err != nil {
		return err
	}
	if err := writer.checkWrite(e.real); err != nil {
		return errLinkStrays
	}
	return e.commit(nil, &version{[]byte(e.to), newFileMode})
}

func (e *edit) replaceIn(file *exactText) (content []byte, count int, err error) {
	unchanged := func(format string, args ...any) error {
		return &refusal{code: abi.BadRequest, kind: "unchanged, as " + fmt.Sprintf(format, args...)}
	}
	count = strings.Count(file.text, e.from)
	switch {
	case e.from == "" && file.text != "":
		return nil, 0, unchanged("old_string is empty and the file is not")
	case count == 0:
		return nil, 0, unchanged("old_string does not occur in it; read the file, and copy the text exactly, with its white space")
	case count > 1 && !e.all:
		return nil, 0, unchanged("old_string occurs %d times; give more of the text around it, or set replace_all", count)
	case !e.all && e.from != "" && strings.Contains(file.text[strings.Index(file.text, e.from)+1:], e.from):
		return nil, 0, unchanged("old_string occurs in places that overlap; give more of the text around it")
	}
	// Refusing now keeps a short request from filling the memory.
	if err := e.checkSize(int64(count) * int64(len(e.to)-len(e.from))); err != nil {
		return nil, 0, err
	}
	content, err = file.replace(e.from, e.to)
	return content, count, err
}
