package engine

import (
	"fmt"
	"strings"
	"testing"

	"github.com/airlock/airlock/runtime/internal/guesttest"
)

func TestEveryWayOfRunningAPluginGivesTheSameRun(t *testing.T) {
	for name, entry := range map[string]string{"modules/extism-init": "greet", "modules/extism-kernel": "overwrite_header"} {
		brief := `{"ok":{"brief":{"goal":"key"},"entry":"` + entry + `","config":{"key":"survived"}}}`
		var want string
		for _, config := range []Config{{}, {copyMemory: true}, {noSnapshots: true}, {slice: 977}} {
			host, exit := play(load(t, newEngine(t, config), guesttest.Module(t, name)), 1e9, 0, brief)
			got := fmt.Sprintf("%q, fuel %d, memory %d, %v", host.requests, exit.Fuel, exit.PeakMemory, exit.Err)
			if want == "" {
				want = got
			}
			if got != want || !strings.Contains(got, "survived") {
				t.Errorf("%s under %+v:\n got %s\nwant %s", name, config, got, want)
			}
		}
	}
}
