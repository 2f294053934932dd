package main

import (
	"runtime/debug"
	"strings"
	"testing"
)

func TestVersionComesFromTheLinkerOrTheBuild(t *testing.T) {
	cloned := &debug.BuildInfo{Main: debug.Module{Version: "v0.1.0+dirty"}, Settings: []debug.BuildSetting{
		{Key: "vcs.revision", Value: "0123456789abcdef"}, {Key: "vcs.time", Value: "2026-01-02T03:04:05Z"}, {Key: "vcs.modified", Value: "true"},
	}}
	for want, v := range map[string]versionInfo{
		"airlock v1.2.3\n":       versionOf("v1.2.3", cloned),
		"airlock v0.1.0+dirty\n": versionOf("", cloned),
		"airlock devel\n":        versionOf("", &debug.BuildInfo{Main: debug.Module{Version: "(devel)"}}),
		" from commit 0123456789ab of 2026-01-02, with changes\nABI 1, fuel schedule 1, store format ": versionOf("", cloned),
	} {
		var got strings.Builder
		if err := v.write(&got); err != nil || !strings.Contains(got.String(), want) {
			t.Errorf("got %q and %v, want %q in it", &got, err, want)
		}
	}
}
