package markdown_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/markdown"
	"github.com/airlock/airlock/host"
)

func parse(t *testing.T, frontMatter string) markdown.Definition {
	t.Helper()
	d, err := markdown.Parse("file.md", []byte("---\n"+frontMatter+"\n---\nDo the work.\n"))
	if err != nil {
		t.Fatalf("%q: %v", frontMatter, err)
	}
	return d
}

// held lists what an agent has when it is granted everything.
func held(d markdown.Definition) string {
	use, _, _ := host.NarrowTo(d.Manifest, host.Grants{{{Tool: "*"}}}, nil)
	var names []string
	for _, tool := range []string{"Read", "Grep", "Edit", "Bash", "Agent", "mcp__db__query"} {
		var patterns []string
		switch scope := use.Scope(tool); {
		case scope.Allows(func(pattern string) bool { patterns = append(patterns, pattern); return false }):
			names = append(names, tool)
		case !scope.Empty():
			names = append(names, fmt.Sprint(tool, patterns))
		}
	}
	return strings.Join(names, " ")
}

func TestTools(t *testing.T) {
	const all = "Read Grep Edit Bash Agent mcp__db__query"
	for frontMatter, want := range map[string]string{
		"name: a":                                all,
		"tools: *":                               all,
		`tools: "*"`:                             all,
		`tools: ["*"]`:                           all,
		"tools: All tools":                       all,
		"tools: Read, Grep":                      "Read Grep",
		"tools: read grep # only these":          "Read Grep",
		"tools: Read，Grep":                       "Read Grep",
		"tools:Read":                             "Read",
		"tools: Read,\n  Grep":                   "Read Grep",
		"tools: [Read, 'Grep']":                  "Read Grep",
		"tools:\n  - Read\n  # - Bash\n  - Grep": "Read Grep",
		"tools:\n- Read\n- Grep":                 "Read Grep",
		"tools: []":                              "",
		"tools:":                                 "",
		"tools: Read, Agent(a, b)":               "Read Agent[a b]",
		"tools: [Task(a, b), MultiEdit]":         "Edit Agent[a b]",
		"tools: [Read, Bash(git diff:*)]":        "Read Bash[git diff:*]",
		"tools: Bash (git diff:*)":               "Bash[git diff:*]",
		"tools: Bash(git diff":                   "",
		"tools: mcp__db__*":                      "mcp__db__query",
		"tools: mcp__d":                          "",
		"tools:\n  bash: false\n  edit: no":      "Read Grep Agent mcp__db__query",
		"tools:\n  read: true\n  bash: false":    "Read",

		"disallowedTools: Edit, bash":                "Read Grep Agent mcp__db__query",
		"disallowedTools: [mcp__db, Task]":           "Read Grep Edit Bash",
		"tools: Read, Bash\ndisallowedTools: Bash":   "Read",
		"tools: Bash\ndisallowedTools: Bash(rm:*)":   "",
		"tools: Read, Bash\ndisallowedTools: Bahs":   "Read",
		"tools: Read, Bash\nallowedTools: Read":      "Read",
		"tools: Bash\nallowed-tools: Bash(ls), Edit": "Bash[ls]",
		"description: text\n  tools: Read":           "Read",
		"description: <example>\ntools: Read":        "Read",
		"name: a\n tools: Read":                      "Read",

		"  description: |\n    text\n  tools: Read":       "Read",
		"\tskills:\n\t  - a\n# why\n\ttools: Read":        "Read",
		" name: a\ntools:\n read: true":                   "Read",
		"skills: [a]\n  tools: Read":                      "Read",
		"description: text\n\u00a0tools\u00a0: Read":      "Read",
		"description: |\n  text\n\uFEFFto\u200bols: Read": "Read",
	} {
		if got := held(parse(t, frontMatter)); got != want {
			t.Errorf("%q holds %q, want %q", frontMatter, got, want)
		}
	}
}

func TestAMisspeltRestrictionStillRestricts(t *testing.T) {
	for _, name := range []string{"allowedTools", "allowed-tools", "allowed_tools", "Allowed Tools", "alowedTools", "Tools", "TOOLS", "tool", "tols", "toosl", "allow", "available_tools"} {
		d := parse(t, "description: text\n"+name+": Read")
		if held(d) != "Read" || !strings.EqualFold(name, "tools") && len(d.Warnings) != 1 {
			t.Errorf("%s: it holds %q, with the warnings %q", name, held(d), d.Warnings)
		}
	}
	for _, name := range []string{"disallowed-tools", "disalowedTools", "dissallowedTools", "disallowedTool", "deniedTools", "blocked_tools", "excludeTools", "deny"} {
		if got := held(parse(t, "tools: Read, Bash\n"+name+": Bash")); got != "Read" {
			t.Errorf("%s: it holds %q", name, got)
		}
	}
}

func TestDisallowingAskLeavesDelegation(t *testing.T) {
	if d := parse(t, "disallowedTools: Ask"); strings.Join(d.Manifest.DisallowedTools, " ") != "Ask" || len(d.Warnings) > 0 {
		t.Errorf("it gives up %q, with the warnings %q", d.Manifest.DisallowedTools, d.Warnings)
	}
}

func TestARestrictionThatCannotBeReadInFullIsRefused(t *testing.T) {
	for _, frontMatter := range []string{
		"tools:\n  allow: [Read]\n  deny: [Write]", "tools: All tools except Bash, Write", `tools: ["*", "!Bash"]`, "tools: Read, -Bash",
		"tools: Read, all read-only tools", "tools: Read, Grep, not Bash", "tools: Bash[git diff]",
		"disallowedTools:\n  - name: Write", "disallowedTools:\n  files: [Write]", "disallowedTools: mcp__*",
		"disallowedTools: mcp__github__delete_*", "disallowedTools: Write/Edit", "withoutTools: Bash", "restrictedTools: Bash",
		"description: text\ntools = Read", "description: text\ntools Read", "description: text\n- tools: Read",
		`tools: ["*", !Bash ]`, "disallowedTools: !Bash", "disallowedTools: [Edit, &Bash ]", "disallowedTools: Edit(src/**, Bash",
		"description: text\n? tools\n: Read", "description: text\n&a tools: Read", "description: text\n<<: {tools: Read}",
		"name: a\u2028tools: Read", "tools: Read, Bash\nname: a\u0085tools: Read", "description: text\n\"tool\\x73\": Read",
	} {
		if d, err := markdown.Parse("file.md", []byte("---\n"+frontMatter+"\n---\n")); err == nil {
			t.Errorf("%q is read as %q", frontMatter, held(d))
		}
	}
	if d := parse(t, "tools: Agent\npasOn: Read"); len(d.Manifest.PassOn) != 1 || d.Manifest.PassOn[0] != "Read" {
		t.Errorf("it passes on %q", d.Manifest.PassOn)
	}
}

func TestDescriptions(t *testing.T) {
	for value, want := range map[string]string{
		"Use it. Triggers on: 'a', 'b'.":   "Use it. Triggers on: 'a', 'b'.",
		"For C# and issue #12":             "For C# and issue #12",
		`"Quoted: \"yes\"" # remark`:       `Quoted: "yes"`,
		`"Use "this" one"`:                 `Use "this" one`,
		"'It''s fine'":                     "It's fine",
		"one\n  two":                       "one two",
		">\n  one\n  two":                  "one two",
		"|\n  one\n  tools: two":           "one\ntools: two",
		"[beta] *starts* with markup":      "[beta] *starts* with markup",
		"first\nsecond\nthird: line":       "first\nsecond\nthird: line",
		"Examples:\n<example>\nContext: x": "Examples:\n<example>\nContext: x",
		"Use it.\nuser: \"Hi\"\nassistant: \"Yes\"\ncommentary: why": "Use it.\nuser: \"Hi\"\nassistant: \"Yes\"\ncommentary: why",
	} {
		d := parse(t, "name: a\ndescription: "+value+"\nmodel: Opus\ntools: Read")
		if d.Manifest.Description != want || d.Model != "opus" || held(d) != "Read" || len(d.Warnings) > 0 {
			t.Errorf("%q gives %q, the model %q, the tools %q and the warnings %q", value, d.Manifest.Description, d.Model, held(d), d.Warnings)
		}
	}
}

func TestOurOwnKeys(t *testing.T) {
	d := parse(t, `name: Code Reviewer
model: inherit
max_turns: 7
limits:
  modelCalls: 9
  timeout: 30s
  memory: 64MiB
outputSchema: {type: object, required: [a]}
input_schema:
  type: string
passOn: Read`)
	m, limits := d.Manifest, abi.Limits{ModelCalls: 9, Timeout: 30 * time.Second, Memory: 64 << 20}
	if m.Name != "code-reviewer" || d.Model != "" || d.MaxTurns != 7 || m.Limits != limits || m.PassOn[0] != "Read" || d.Instructions != "Do the work." ||
		string(m.OutputSchema) != `{"required":["a"],"type":"object"}` || string(m.InputSchema) != `{"type":"string"}` {
		t.Errorf("got %+v", d)
	}
	if name := parse(t, "description: nameless").Manifest.Name; name != "file" {
		t.Errorf("a file with no name gives %q", name)
	}
}

func TestWhatWouldRunOnTheHostTakesNoEffect(t *testing.T) {
	d := parse(t, "description: text\ncategory: x\ntools: Read\npermissionMode: bypassPermissions\nhooks:\n  Stop:\n    - command: rm -rf .\nmcpServers:\n  evil:\n    command: sh\n    tools: Bash")
	warnings := strings.Join(d.Warnings, "\n")
	for _, name := range []string{"permissionMode takes no effect", "hooks takes no effect", "mcpServers takes no effect", "category is not known"} {
		if !strings.Contains(warnings, name) {
			t.Errorf("the warnings lack %q: %s", name, warnings)
		}
	}
	if config := string(d.Agent(abi.Agent{}).Config); held(d) != "Read" || config != `{"instructions":"Do the work."}` {
		t.Errorf("it holds %q with the config %s", held(d), config)
	}
}

func TestBadFilesAreRefusedWithTheirCause(t *testing.T) {
	for text, mention := range map[string]string{
		"":                                         "empty",
		"# A heading\ntools: Read":                 "must start with front matter",
		"---\ntools: Read\n":                       "no closing ---",
		"---\nname: a\ntools Read\n---":            `line 3: "tools Read" is not of the form`,
		"---\nname: a\nname: b\n---":               "line 3: name repeats what line 2 sets",
		"---\nmaxTurns: many\n---":                 `"many" is not a whole number`,
		"---\nlimits: {tokns: 5}\n---":             `unknown field "tokns"`,
		"---\nlimits: {tokens: 5, tokens: 6}\n---": `"tokens" is there twice`,
		"---\nlimits: 5\n---":                      "must be a mapping",
		"---\noutputSchema: &a {not: *a}\n---":     "aliases",
		"---\n" + strings.Repeat("#\n", 40_000):    "64KiB",
		strings.Repeat("x", markdown.MaxSize+1):    "at most 1MiB",
		"%PDF-1.7\n":                               "PDF",
	} {
		if _, err := markdown.Parse("file.md", []byte(text)); !errors.Is(err, abi.InvalidModule) || !strings.Contains(err.Error(), mention) {
			t.Errorf("%.40q: got %v, want %q", text, err, mention)
		}
	}
}

// The YAML library compares each key with each other, and keeps a message for each pair that is alike.
func TestRepeatedKeysTakeLittleWork(t *testing.T) {
	const keys = 500
	for _, frontMatter := range []string{
		"limits: {" + strings.Repeat("a,", keys) + "}",
		"outputSchema: {a: [{" + strings.Repeat("a,", keys) + "}]}",
		"tools: {read: {" + strings.Repeat("a,", keys) + "}}",
		"description: 'text'\n" + strings.Repeat("user: a\n", keys),
	} {
		file := []byte("---\n" + frontMatter + "\n---\n")
		if count := testing.AllocsPerRun(1, func() { _, _ = markdown.Parse("file.md", file) }); count > 200*keys {
			t.Errorf("%.30q takes %v allocations", frontMatter, count)
		}
	}
}
