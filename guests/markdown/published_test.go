package markdown_test

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/airlock/airlock/guests/markdown"
)

// fieldsOf reads front matter by YAML where that works. The files where it does not have a key on each line.
func fieldsOf(text string) (fields map[string]string, isYAML bool) {
	frontMatter, _, _ := strings.Cut(strings.TrimPrefix(text, "---\n"), "\n---")
	if yaml.Unmarshal([]byte(frontMatter), &fields) == nil {
		return fields, true
	}
	fields = map[string]string{}
	for line := range strings.Lines(frontMatter) {
		key, value, _ := strings.Cut(line, ": ")
		fields[key] = value
	}
	return fields, false
}

func TestPublishedAgentsLoadHoweverTheyAreSaved(t *testing.T) {
	paths, _ := filepath.Glob("../../../shared/data/agents/*/*.md")
	if len(paths) == 0 {
		t.Skip("the published agents are not in ../shared/data/agents")
	}
	notYAML := 0
	for _, path := range paths {
		data, _ := os.ReadFile(path)
		d, err := markdown.Parse(path, data)
		fields, isYAML := fieldsOf(string(data))
		if !isYAML {
			notYAML++
		}
		var tools []string
		if list, listed := fields["tools"]; listed {
			tools = strings.Fields(strings.ReplaceAll(list, ",", " "))
		}
		if err != nil || d.Manifest.Name != strings.TrimSpace(fields["name"]) || d.Manifest.Description != strings.TrimSpace(fields["description"]) ||
			!slices.Equal(d.Tools, tools) || (d.Tools == nil) != (tools == nil) || len(d.Instructions) < 100 {
			t.Errorf("%s: got %v, %q, %q and %q, want %q", path, err, d.Manifest.Name, d.Manifest.Description, d.Tools, fields)
		}
		for form, saved := range savedForms(string(data)) {
			if again, err := markdown.Parse(path, []byte(saved)); err != nil || !reflect.DeepEqual(again, d) {
				t.Errorf("%s reads differently with %s: %v", path, form, err)
			}
		}
	}
	if len(paths) != 200 || notYAML != 8 {
		t.Errorf("read %d files, of which %d are not YAML, want 200 and 8", len(paths), notYAML)
	}
}
