package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/store/sqlite"
)

func TestMain(m *testing.M) {
	if !workIfStarted() {
		m.Run()
	}
}

func TestASuccessorFinishesFromTheSheet(t *testing.T) {
	first := job{Scratch: t.TempDir(), Dir: t.TempDir(), Question: "When does the ferry leave?", Tokens: 10_000}
	for i := range 12 {
		text := strings.Repeat(fmt.Sprintf("Shed %d holds rope and paint. ", i), 40)
		if i == 1 {
			text += "The ferry leaves at nine."
		}
		if err := os.WriteFile(filepath.Join(first.Dir, fmt.Sprintf("%02d.md", i)), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var shown strings.Builder
	if err := compare(t.Context(), &shown, first); err != nil {
		t.Fatal(err)
	}
	// Only the first agent read the answer.
	want := `(?s)^The first agent: [2-9] files read.*"Handed off.".*with the sheet: 12 files read, 0 left.*"The ferry leaves at nine."\n.* [789]\d% less context`
	if !regexp.MustCompile(want).MatchString(shown.String()) {
		t.Errorf("got:\n%s", &shown)
	}

	kept, err := sqlite.Open(filepath.Join(first.Scratch, storeFile), store.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = kept.Close() }()
	player, err := runtime.New(runtime.Options{Journal: kept, CacheDir: filepath.Join(first.Scratch, "cache")})
	if err != nil {
		t.Fatal(err)
	}
	defer player.Close()
	runs, err := kept.Runs(t.Context(), store.Filter{})
	if err != nil || len(runs) != 3 {
		t.Fatalf("the store has %d runs: %v", len(runs), err)
	}
	for _, run := range runs {
		if _, err := player.Replay(t.Context(), run.ID, runtime.ReplayOptions{}); err != nil {
			t.Error(err)
		}
	}
}
