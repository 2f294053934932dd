package settings

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestTheManualsExampleParses(t *testing.T) {
	page, err := os.ReadFile("../../../../docs/settings.md")
	if err != nil {
		t.Fatal(err)
	}
	_, example, _ := strings.Cut(string(page), "```toml\n")
	example, _, _ = strings.Cut(example, "```")
	s, err := parse("settings.toml", "base", []byte(example))
	if err != nil || s.Limits.Timeout != 10*time.Minute || s.Prices["my-large-model"].Output != 15 || s.Models["sonnet"].APIKeyEnv != "LLM_KEY" ||
		s.Agents["fixer"].Path != filepath.Join("base", "agents", "fixer.md") || s.Agents["fixer"].Limits.Cost != 0.5 ||
		s.Shell.Limits.Memory != 2<<30 || s.MCP["tracker"].Command != "tracker-mcp" || s.Web.Credentials[0].Header != "Authorization" {
		t.Errorf("got %+v and %v", s, err)
	}
}

func TestMistakesAreNamed(t *testing.T) {
	for text, mention := range map[string]string{
		"mdl = 'a'":                                "mdl is not a setting",
		"[agents.limits]\npath = 'a'\ntols = []":   "agents.limits.tols is not a setting",
		"[agents.a]\ntools = ['Read(']":            "closing parenthesis",
		"[mcp.a]":                                  "either a command or a url",
		"[models.a]\n[models.A]":                   "twice",
		"[prices.a]\ninput = 1":                    "both input and output",
		"[models.a]\napi_key_env = 'K'":            "needs the base_url",
		"limits = 5":                               "must be a table",
		"[shell]\nlimits = { tokens = 5 }":         "only a timeout and a memory",
		"[agents.a]\ntools = []\nTools = ['Bash']": "twice",
	} {
		if _, err := parse("settings.toml", ".", []byte(text)); err == nil || !strings.Contains(err.Error(), mention) {
			t.Errorf("%q: got %v, want %q", text, err, mention)
		}
	}
}

func TestSecretsAreKnownByTheirNames(t *testing.T) {
	t.Setenv("MY_TOKEN", "t0ken")
	t.Setenv("MY_REGION", "north")
	var secrets Secrets
	got, err := secrets.ExpandAll(map[string]string{"URL": "https://${MY_REGION}/?t=${MY_TOKEN}", "PASSWORD": "pa$$"})
	if slices.Sort(secrets); err != nil || got["URL"] != "https://north/?t=t0ken" || !slices.Equal(secrets, Secrets{"pa$$", "t0ken"}) {
		t.Errorf("got %q, the secrets %q and %v", got, secrets, err)
	}
	if _, err := secrets.Expand("a", "${MY_UNSET}"); err == nil || !strings.Contains(err.Error(), "MY_UNSET") {
		t.Errorf("got %v", err)
	}
}
