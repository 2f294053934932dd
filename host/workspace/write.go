package workspace

import (
	"fmt"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

const writeDescription = "Writes a file in the workspace, replacing all of it if it exists and making its folders if they do not. " +
	"To change part of a file, use Edit."

// newFileMode is the mode of a proposed file.
const newFileMode = 0o644

type writeArgs struct {
	FilePath string `json:"file_path" jsonschema:"The file, relative to the workspace."`
	// A pointer, or a forgotten argument would empty the file.
	Content *string `json:"content" jsonschema:"The whole text of the file."`
}

func (r *request) write(args writeArgs) (host.Output, error) {
	if args.FilePath == "" || args.Content == nil {
		return host.Output{}, abi.Errorf(abi.BadRequest, "file_path and content are required")
	}
	name, err := r.parsePath("file_path", args.FilePath)
	if err != nil {
		return host.Output{}, err
	}
	t, err := r.locate(name)
	if err != nil {
		return host.Output{}, r.refuse(name, err)
	}
	defer t.close()
	before, err := t.load()
	if err != nil {
		return host.Output{}, r.refuse(name, err)
	}
	verb := "Replaced"
	if before == nil {
		verb = "Created"
	}
	if err := t.commit(before, before.withContent([]byte(*args.Content))); err != nil {
		return host.Output{}, r.refuse(name, err)
	}
	return r.report("%s %s (%d bytes).", verb, name.display(), len(*args.Content)), nil
}

// withContent keeps the mode of v, which is nil for a new file.
func (v *version) withContent(content []byte) *version {
	if v == nil {
		return &version{content, newFileMode}
	}
	return &version{content, v.mode}
}

func (r *request) report(format string, args ...any) host.Output {
	text := fmt.Sprintf(format, args...)
	if r.proposals != nil {
		text += " The change is a proposal: the tools see it, and the operator gets it as a patch."
	}
	return host.Output{ToolReply: abi.ToolReply{Text: text + "\n"}}
}
