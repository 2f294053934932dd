package build

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/builtin"
	"github.com/airlock/airlock/guests/markdown"
)

var markdownFiles = []string{"*.md", "*.markdown"}

func isMarkdown(path string) bool {
	return len(matching([]string{filepath.Base(path)}, markdownFiles...)) > 0
}

// openMarkdownIn takes agent.md, or else the only Markdown file but for a README and its like.
func openMarkdownIn(dir string, files []string) (*Project, error) {
	agents := matching(files, "agent.md")
	if len(agents) == 0 {
		papers := matching(files, "readme.*", "changelog.*", "license.*", "contributing.*", "agents.md", "claude.md")
		agents = slices.DeleteFunc(matching(files, markdownFiles...), func(name string) bool { return slices.Contains(papers, name) })
	}
	switch {
	case len(agents) == 0:
		return nil, fmt.Errorf("%s holds no agent: it has no Go or C file, Cargo.toml, asconfig.json or agent.md. 'airlock new NAME' starts one", dir)
	case len(agents) > 1:
		return nil, fmt.Errorf("%s has %d Markdown files: name the one to build, such as %s", dir, len(agents), filepath.Join(dir, agents[0]))
	case len(matching(files, ManifestFile)) > 0:
		return nil, fmt.Errorf("%s would take no effect: the manifest of a Markdown agent is the front matter of %s", filepath.Join(dir, ManifestFile), agents[0])
	}
	return openMarkdown(filepath.Join(dir, agents[0]))
}

func openMarkdown(path string) (*Project, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, markdown.MaxSize+1))
	if err != nil {
		return nil, err
	}
	definition, err := markdown.Parse(path, data)
	if err != nil {
		return nil, err
	}
	return &Project{Manifest: definition.ModuleManifest(), Warnings: definition.Warnings, compile: func(context.Context) ([]byte, error) {
		return withoutManifest(builtin.Module()), nil
	}}, nil
}

// withoutManifest is for the built-in module, whose sections are known to be sound.
func withoutManifest(module []byte) []byte {
	const header, customSection = 8, 0
	name := string(rune(len(abi.ManifestSection))) + abi.ManifestSection
	for start := header; start < len(module); {
		size, width := binary.Uvarint(module[start+1:])
		body := start + 1 + width
		end := body + int(size)
		if module[start] == customSection && bytes.HasPrefix(module[body:end], []byte(name)) {
			return slices.Delete(module, start, end)
		}
		start = end
	}
	return module
}
