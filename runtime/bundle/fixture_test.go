package bundle_test

import (
	"os"
	"testing"

	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/bundle"
)

// Users keep such files as regression tests, so the fixture is never written anew.
// It has a parent and a child, a tool call, two model calls and a malformed request.
func TestTheFirstFormatStillReplays(t *testing.T) {
	file, err := os.Open("testdata/v1.airlock")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	exported, err := bundle.Read(t.Context(), file, 0)
	if err != nil {
		t.Fatal(err)
	}
	airlock, err := runtime.New(runtime.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer airlock.Close()
	result, err := airlock.Replay(t.Context(), exported.Run(), runtime.ReplayOptions{From: exported})
	if err != nil || result.Conclusion != "Boat 9 leaves at 9:03." || result.Usage.TotalTokens != 712 || result.Artifacts[0].Content != "9:03" {
		t.Errorf("got %+v, %v", result, err)
	}
}
