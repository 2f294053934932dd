package record

import (
	"bytes"
	"fmt"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/store"
)

// A quota refuses new work, which is a start or an intent. What came of work
// that it let through is always kept: a reply that was paid for, and an ending.

// EntryOverhead stands for an entry's share of the tables and indexes.
const EntryOverhead = 32

// One run may hold a quarter of each quota, so that it cannot stop its tenant's others.
const shares = 4

// Held is bytes that count against the quotas.
type Held struct{ Journal, Artifacts abi.Size }

// Plus returns the sums of both.
func (h Held) Plus(more Held) Held {
	return Held{h.Journal + more.Journal, h.Artifacts + more.Artifacts}
}

// Check refuses a step that would leave its tenant holding all, of which its run holds own.
func (s Step) Check(quotas store.Options, tenant string, all, own Held) error {
	if s.slot != startSlot && s.slot != intentSlot {
		return nil
	}
	err := within(quotas.JournalQuota, "journal_quota", tenant, all.Journal, own.Journal)
	if err == nil && (s.slot == startSlot || s.saves > 0) {
		err = within(quotas.ArtifactQuota, "artifact_quota", tenant, all.Artifacts+s.saves, own.Artifacts+s.saves)
	}
	return err
}

// CheckModule refuses a module that would leave its tenant holding all.
func CheckModule(quotas store.Options, tenant string, all abi.Size) error {
	return within(quotas.JournalQuota, "journal_quota", tenant, all, 0)
}

func within(quota abi.Size, setting, tenant string, all, own abi.Size) error {
	switch {
	case all > quota:
		whose := ""
		if tenant != "" {
			whose = fmt.Sprintf(" for the tenant %q", tenant)
		}
		return fmt.Errorf("%w: the quota of %v is spent%s. Free some with 'airlock prune', or raise store.%s in the settings", journal.ErrFull, quota, whose, setting)
	case own > quota/shares:
		return fmt.Errorf("%w: one run may hold a quarter of the quota of %v, and this one needs more. Raise store.%s in the settings", journal.ErrFull, quota, setting)
	}
	return nil
}

// savedBy returns the bytes that a request would add to an artifact. One that
// spells its operation with escapes is missed here, and counted at its ending.
func savedBy(request []byte) abi.Size {
	if !bytes.Contains(request, []byte(`"`+abi.OpSave+`"`)) {
		return 0
	}
	save, err := abi.ParseRequest(request)
	if err != nil || save.Op != abi.OpSave {
		return 0
	}
	return abi.Size(len(save.Text))
}
