package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/journal"
)

func TestTheParentMergesThreeAnglesAndTheRunReplays(t *testing.T) {
	options := runtime.Options{Journal: journal.NewMemory(64 << 20), CacheDir: filepath.Join(t.TempDir(), "cache")}
	notes := t.TempDir()
	if err := os.CopyFS(notes, os.DirFS("notes")); err != nil {
		t.Fatal(err)
	}
	for _, wanted := range [][]string{
		{"1. About 31 percent", "2. Two competitors", "3. A rental station", "from rules/council.md:3, verified: true", "done: 8 agents"},
		{"1. About 31 percent", "No answer on rules", "done: 7 agents"},
	} {
		result, err := study(t.Context(), options, notes, "cargo bikes")
		if err != nil {
			t.Fatal(err)
		}
		var shown strings.Builder
		show(&shown, result)
		for _, want := range wanted {
			if !strings.Contains(shown.String(), want) || strings.Contains(shown.String(), "verified: false") {
				t.Errorf("want %q in:\n%s", want, &shown)
			}
		}
		player, err := runtime.New(options)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := player.Replay(t.Context(), result.RunID, runtime.ReplayOptions{}); err != nil {
			t.Error(err)
		}
		player.Close()
		if err := os.RemoveAll(filepath.Join(notes, "rules")); err != nil {
			t.Fatal(err)
		}
	}
}
