package builtin

import (
	"embed"
	"io/fs"

	"github.com/airlock/airlock/guests/markdown"
)

//go:embed agents/*.md
var agentFiles embed.FS

// Markdown returns Airlock's own Markdown agents, which run on the same module.
func Markdown() (definitions []markdown.Definition) {
	paths, _ := fs.Glob(agentFiles, "agents/*.md")
	for _, path := range paths {
		data, _ := agentFiles.ReadFile(path)
		definition, err := markdown.Parse(path, data)
		if err != nil {
			panic(err)
		}
		definitions = append(definitions, definition)
	}
	return definitions
}
