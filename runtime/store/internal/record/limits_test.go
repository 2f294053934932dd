package record

import (
	"fmt"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/limittest"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
)

func TestLimitsOfQuotas(t *testing.T) {
	const quota = 4 << 10
	check := func(all, own Held) any {
		return Start(journal.Start{}).Check(store.Options{JournalQuota: quota, ArtifactQuota: quota}, "", all, own)
	}
	limittest.Lowered(t, "store.run-share", 4/shares, func(excess int) any {
		return check(Held{}, Held{Journal: abi.Size(quota/4 + excess)})
	}, "one run may hold a quarter", "store.journal_quota")
	for setting, held := range map[string]func(abi.Size) Held{
		"store.journal_quota":  func(n abi.Size) Held { return Held{Journal: n} },
		"store.artifact_quota": func(n abi.Size) Held { return Held{Artifacts: n} },
	} {
		if at, above := check(held(quota), Held{}), check(held(quota+1), Held{}); at != nil || !strings.Contains(fmt.Sprint(above), setting) {
			t.Errorf("%s: got %v at the quota, and %v above it", setting, at, above)
		}
	}
}
