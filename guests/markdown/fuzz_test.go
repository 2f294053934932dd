package markdown_test

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/markdown"
	"github.com/airlock/airlock/host"
)

// FuzzParse reads any front matter alone, and then on both sides of a restriction.
func FuzzParse(f *testing.F) {
	for _, frontMatter := range []string{
		"name: a\ndescription: b: c\nuser: d\nlimits: {tokens: 5}\ndisallowedTools: [Bash(x), {a: b}]",
		"name: Code Reviewer\nmodel: Opus\nmaxTurns: 7\ntools: Read, task(a, b), Bash (git diff:*) # remark\npassOn: [mcp__db__*]",
		"description: |\n  one\n  tools: two\nallowed-tools:\n  - Read\n  - 'MultiEdit'\ndeny: Bahs",
		"description: \"Use it.\"\n<example>\nContext: x\ntools:\n  bash: false\n  read: true",
		"outputSchema: {type: object, required: [a]}\nlimits:\n  timeout: 30s\nhooks:\n  Stop:\n    - command: sh",
		"  name: a\n  tools: Read", "description: >\n  text\n\"disallowedTools\": Bash", "disallowedTools: Tash",
		"description: text\n? tools\n: Read", "tools: &a [\"*\", !Bash ]\n<<: {a: *a}",
	} {
		f.Add(frontMatter, uint16(len(frontMatter)))
	}
	f.Fuzz(func(t *testing.T, frontMatter string, cut uint16) {
		file := "---\n" + frontMatter + "\n---\nDo the work.\n"
		d, err := markdown.Parse("file.md", []byte(file))
		if err != nil && !errors.Is(err, abi.InvalidModule) {
			t.Fatalf("the refusal is not invalid_module: %v", err)
		}
		if err == nil {
			checkManifest(t, d)
			checkSavedForms(t, file, d)
		}
		// In these cases the bytes are not the text, or not all of it is front matter.
		if !utf8.ValidString(frontMatter) || strings.Contains(frontMatter, "---") {
			return
		}
		if err == nil {
			checkNamed(t, frontMatter, d)
			checkAgainstYAML(t, frontMatter, d)
		}
		at := min(int(cut), len(frontMatter))
		for _, restriction := range []string{"tools: Read", "disallowedTools: Bash"} {
			// The key that follows keeps the rest from going on with the list.
			restricted := frontMatter[:at] + "\n" + restriction + "\ncolor: red\n" + frontMatter[at:]
			if d, err := markdown.Parse("file.md", []byte("---\n"+restricted+"\n---\n")); err == nil && holdsBash(d) {
				t.Fatalf("%q holds %q", restricted, held(d))
			}
		}
	})
}

func holdsBash(d markdown.Definition) bool {
	use, _, _ := host.NarrowTo(d.Manifest, host.Grants{{{Tool: "*"}}}, nil)
	return !use.Scope("Bash").Empty()
}

// checkManifest requires an agent that can run, and that keeps its tools when it is built into a module.
func checkManifest(t *testing.T, d markdown.Definition) {
	if _, _, err := host.NarrowTo(d.Manifest, nil, nil); err != nil || !host.ValidName(d.Manifest.Name) {
		t.Fatalf("the agent %q cannot run: %v", d.Manifest.Name, err)
	}
	var stored abi.Manifest
	encoded, err := json.Marshal(d.ModuleManifest())
	if err != nil || json.Unmarshal(encoded, &stored) != nil {
		t.Fatalf("%+v does not survive JSON: %v", d, err)
	}
	if built, ok := markdown.FromManifest(stored); !ok || held(built) != held(d) || built.Manifest.Limits != d.Manifest.Limits {
		t.Fatalf("%+v comes back from a module as %+v", d, built)
	}
}

func checkSavedForms(t *testing.T, file string, d markdown.Definition) {
	if !utf8.ValidString(file) || strings.ContainsFunc(file, func(r rune) bool { return r < ' ' && r != '\n' && r != '\t' }) {
		return
	}
	for form, saved := range savedForms(file) {
		if again, err := markdown.Parse("file.md", []byte(saved)); err != nil || !reflect.DeepEqual(again, d) {
			t.Fatalf("with %s, %q gives %+v and %v, and not %+v", form, file, again, err, d)
		}
	}
}

func savedForms(file string) map[string]string {
	windows := strings.ReplaceAll(file, "\n", "\r\n")
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(file)
	return map[string]string{"CRLF": windows, "a byte-order mark": "\uFEFF" + file, "UTF-16LE": little, "UTF-16BE": big}
}

// checkNamed finds each tool that an agent asks for in its text.
func checkNamed(t *testing.T, frontMatter string, d markdown.Definition) {
	text := strings.ToLower(frontMatter)
	if strings.Contains(text, "task") {
		text += " agent"
	}
	for _, grant := range d.Manifest.Tools {
		tool, _, _ := strings.Cut(grant, "(")
		// YAML can spell a letter as an escape.
		if !strings.Contains(text, strings.ToLower(tool)) && !strings.Contains(text, `\`) {
			t.Fatalf("%q asks for %q", frontMatter, grant)
		}
	}
}

// checkAgainstYAML requires that no plain restriction which YAML sees is lost.
func checkAgainstYAML(t *testing.T, frontMatter string, d markdown.Definition) {
	var fields map[string]any
	if yaml.Unmarshal([]byte(frontMatter), &fields) != nil {
		return
	}
	isJust := func(value any, tool string) bool {
		list, _ := value.([]any)
		return value == tool || slices.Equal(list, []any{tool})
	}
	if (isJust(fields["tools"], "Read") || isJust(fields["disallowedTools"], "Bash")) && holdsBash(d) {
		t.Fatalf("%q holds %q", frontMatter, held(d))
	}
}
