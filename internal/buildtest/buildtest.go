// Package buildtest decides whether a test that needs a compiler can run.
package buildtest

import (
	"context"
	"os"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	"github.com/airlock/airlock/guests/build"
)

var toolchains = sync.OnceValue(func() []build.Toolchain { return build.Toolchains(context.Background()) })

// Need skips a test whose language has no toolchain here, and under CI fails it.
// With the race detector it skips in any language.
func Need(t testing.TB, language string) {
	t.Helper()
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		t.Skip("building agents is slow, and has no races to find")
	}
	for _, toolchain := range toolchains() {
		if toolchain.Language != language || toolchain.Present {
			continue
		}
		stop := t.Skipf
		if os.Getenv("CI") != "" {
			stop = t.Fatalf
		}
		stop("this needs %s: run .ci/toolchains, or %s", toolchain.Missing, toolchain.Install)
	}
}
