package testcase

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// projectWith makes a project, inside a folder that also holds outside/secret.json.
func projectWith(t *testing.T, text string) (dir string) {
	t.Helper()
	around := t.TempDir()
	for path, content := range map[string]string{"project/tests/a.json": text, "outside/secret.json": `{"brief":{"goal":"secret"}}`} {
		path = filepath.Join(around, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(around, "project")
}

func wantRefusal(t *testing.T, dir, want string) {
	t.Helper()
	p, err := Open(dir)
	if err == nil {
		defer p.Close()
		_, err = p.Read(nil)
	}
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

func TestBadCasesNameTheirFault(t *testing.T) {
	for fields, want := range map[string]string{
		`"expects":{}`:                                  `a.json: unknown field "expects"`,
		`"expect":{"max_token":1}`:                      `unknown field "max_token"`,
		`"replies":[{"text":"a"}]`:                      `unknown field "text"`,
		`"tools":{"a":[{"output":"a"}]}`:                `unknown field "output"`,
		`"limits":{"token":1}`:                          `unknown field "token"`,
		`"recording":"../outside/run.airlock"`:          `unknown field "recording"`,
		`"expect":{"status":"done","status":"empty"}`:   `"status" comes twice`,
		`"expect":{"status":"ok"}`:                      `status "ok" is not done`,
		`"expect":{"status":"done","reason":"trapped"}`: "only the status failed has a reason",
		`"expect":{"conclusion_contains":""}`:           "a text that is not empty",
		`"expect":{"conclusion_contains":[]}`:           "a text that is not empty",
		`"expect":{"conclusion_contains":7}`:            "a text that is not empty",
		`"expect":{"schema":null}`:                      "schema is null",
		`"expect":{"max_tokens":-1}`:                    "max_tokens is negative",
		`"expect":{"schema":{"$ref":"other.json"}}`:     "expect: schema: ",
		`"replies":[{},{"role":"user"}]`:                "reply 2: a model's role is assistant",
		`"replies":[{"tool_calls":[{}]}]`:               "a tool call has no name",
		`"tools":{"*":[]}`:                              "cannot be a tool's name",
		`"tools":{"Agent":[]}`:                          "cannot be a tool's name",
		`"tools":{"a":[{"text":"a","error":"b"}]}`:      "both an error and text",
		`"tools":{"Read":[]},"dir":"tests"`:             "dir provides Read already",
		`"allow":["*"]`:                                 `a case cannot grant "*"`,
		`"allow":["Agent","Bash(ls)"]`:                  `a case cannot grant "Bash(ls)"`,
		`"allow":["Edit"]`:                              `a case cannot grant "Edit"`,
		`"dir":"../outside"`:                            "dir must be a folder inside the project",
		`"dir":"tests/../.."`:                           "dir must be a folder inside the project",
		`"dir":"missing"`:                               "dir must be a folder inside the project",
		`"dir":"tests/a.json"`:                          "is not a folder",
	} {
		wantRefusal(t, projectWith(t, `{"brief":{"goal":"go"},`+fields+`}`), want)
	}
	wantRefusal(t, projectWith(t, `{"dir":"tests"}`), "brief needs a goal")
	wantRefusal(t, projectWith(t, ``), "it ends too early")
	wantRefusal(t, projectWith(t, strings.Repeat(" ", maxBytes+1)), "more than 32MiB")
}

func TestNoLinkLeadsOut(t *testing.T) {
	for link, target := range map[string]string{"files": "../outside", "tests/b.json": "../../outside/secret.json", "tests": "../outside"} {
		text := `{"brief":{"goal":"go"}}`
		if link == "files" {
			text = `{"brief":{"goal":"go"},"dir":"files"}`
		}
		dir := projectWith(t, text)
		if err := os.RemoveAll(filepath.Join(dir, link)); err != nil {
			t.Fatal(err)
		}
		if err := os.Symlink(target, filepath.Join(dir, link)); err != nil {
			t.Skipf("this system makes no links: %v", err)
		}
		wantRefusal(t, dir, "escapes")
	}
}

func TestSameJSON(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{`{"a":[1,null],"b":"\u0078"}`, `{"b": "x", "a": [1e0, null]}`}: true,
		{`{"a":null}`, `{"b":null}`}:                                    false,
		{`[1,2]`, `[2,1]`}:                                              false,
		{`1`, `"1"`}:                                                    false,
		{`null`, `{}`}:                                                  false,
		{`1e999`, `2e999`}:                                              false,
	} {
		if got := sameJSON([]byte(pair[0]), []byte(pair[1])); got != want {
			t.Errorf("%s and %s: got %v", pair[0], pair[1], got)
		}
	}
}
