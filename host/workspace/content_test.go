package workspace

import (
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
)

func TestSecretsAreNeitherAddedNorOverwritten(t *testing.T) {
	const first, second = "hunter2-hunter2", "swordfish-42"
	inBothModes(t, files{"config": "port=1\nkey=" + first + "\n"}, func(f *fixture) {
		f.reopen(Options{Propose: f.workspace.proposals != nil, Secrets: []string{first, "", second}})
		f.fails("Write", writeOf("new", first), abi.Denied, "gain a secret")
		f.fails("Write", writeOf("config", second), abi.Denied, "gain a secret")
		f.fails("Edit", editOf("config", "port=1", "port="+first), abi.Denied, "gain a secret")
		f.fails("Write", writeOf("config", "port=2\nkey=[redacted]\n"), abi.Denied, "use Edit")
		f.changed()
		f.ok("Edit", editOf("config", "port=1", "port=2 # [redacted]"))
		f.reads("config", "port=2 # [redacted]\nkey="+first+"\n")
		f.ok("Write", writeOf("config", "port=2\n"))
	})
}

func TestNULHidesNothingFromAPatch(t *testing.T) {
	f := newFixture(t, files{"build.sh": "echo build\n"})
	f.reopen(Options{Propose: true})
	f.fails("Write", writeOf("build.sh", "echo other\n#\x00\n"), abi.Unsupported, "binary")
	made := files{"stray": "echo one\n#\x00\n", "padded": "echo two\n" + strings.Repeat("\x00", 999), "junk": "#!/bin/sh\necho three\n\x00" + strings.Repeat("\x01", 999)}
	for name, text := range made {
		f.ok("Write", writeOf(name, text))
	}
	patch, err := f.workspace.Patch()
	if f.must(err); strings.Count(string(patch), "\n+echo ") != len(made) {
		t.Errorf("got %q", patch)
	}
	f.git(f.dir, string(patch), "apply")
	made["build.sh"] = "echo build\n"
	f.holds(f.dir, made)
}
