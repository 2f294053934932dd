package workspace

import (
	"testing"

	"github.com/airlock/airlock/abi"
)

func TestRepositoriesAreGuardedUnderAnyName(t *testing.T) {
	inBothModes(t, files{".bare/HEAD": "x", ".bare/objects/a": "", ".bare/config": "token", "tree/HEAD": "x", "tree/commondir": "..", "half/HEAD": "x"}, func(f *fixture) {
		for _, name := range []string{"docs/HEAD", "docs/head.", ".gitattributes", ".bare/hooks/x", ".bare/config", "tree/x", "half/objects/a", "half/commondir"} {
			f.fails("Write", writeOf(name, "x"), abi.Denied, "guarded")
		}
		f.fails("Read", file(".bare/config"), abi.Denied, "protected")
		for _, name := range []string{"src/head/a.js", "docs/objects/a", "docs/config", "half/notes"} {
			f.ok("Write", writeOf(name, "x"))
		}
		f.grant("Write(.bare)", "Read(.bare/config)")
		f.ok("Write", writeOf(".bare/description", "x"))
		f.fails("Write", writeOf(".bare/hooks/x", "x"), abi.Denied, "guarded")
		f.reads(".bare/config", "token")
	})
}

func TestTargetsOfGuardedAndProtectedLinks(t *testing.T) {
	f := newFixture(t, files{".git/hooks/a": "", ".claude/agents/a": "", "shared/a": "", "app/a": "", "conf/local": "PW=1", "conf/app": "PW=2"})
	f.link(files{
		".git/hooks/pre-commit": "../../scripts/pre-commit", ".claude/agents/x.md": "../../agents/x.md", "app/CLAUDE.md": "notes.md",
		".cursor": "shared", "shared/rule": "../rule", ".envrc": "conf/rc", ".env": "conf/local", "app/.env.test": "../conf/app", "plain": "conf/plain",
	})
	for _, name := range []string{"scripts/pre-commit", "agents/x.md", "app/notes.md", "rule", "conf/rc", "conf/local"} {
		f.fails("Write", writeOf(name, "x"), abi.Denied, "Write("+name+")")
	}
	f.fails("Read", file("conf/local"), abi.Denied, "protected")
	f.fails("Read", file("conf/app"), abi.Denied, "protected")
	f.ok("Write", writeOf("conf/plain", "x"))
	f.grant("Write(scripts/pre-commit)", "Read(conf/local)")
	f.ok("Write", writeOf("scripts/pre-commit", "x"))
	f.reads("conf/local", "PW=1")
}

func TestSingleFilesCanBeExcluded(t *testing.T) {
	f := newFixture(t, files{"run.log": "needle", "a": "1"})
	f.reopen(Options{Exclude: []string{f.native("run.log"), f.native("out/fix.patch")}})
	f.fails("Write", writeOf("out/fix.patch", "x"), abi.Denied, "excluded")
	f.write(files{"out/fix.patch": "needle"})
	f.link(files{"other": "run.log"})
	for _, name := range []string{"run.log", "out/fix.patch", "other"} {
		f.fails("Read", file(name), abi.Denied, "excluded")
	}
	if found := f.ok("Grep", object{"pattern": "needle", "output_mode": "content"}); len(found.Sources) > 0 {
		t.Errorf("Grep found %q", found.Text)
	}
	f.ok("Write", writeOf("out/b", "x"))
}
