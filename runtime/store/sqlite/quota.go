package sqlite

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/journal"
)

// A quota refuses new work, which is a start or an intent. What came of work
// that it let through is always kept: a reply that was paid for, and an ending.

// entryOverhead stands for an entry's share of the tables and indexes.
const entryOverhead = 32

// held is the bytes that count against a tenant's quotas.
type held struct{ journal, artifacts abi.Size }

func (s *Store) checkQuotas(tenant string, used held) error {
	switch {
	case used.journal > s.options.JournalQuota:
		return overQuota(tenant, "journal_quota", s.options.JournalQuota)
	case used.artifacts > s.options.ArtifactQuota:
		return overQuota(tenant, "artifact_quota", s.options.ArtifactQuota)
	}
	return nil
}

func overQuota(tenant, setting string, quota abi.Size) error {
	whose := ""
	if tenant != "" {
		whose = fmt.Sprintf(" for the tenant %q", tenant)
	}
	return fmt.Errorf("%w: the quota of %v is spent%s. Free some with 'airlock prune', or raise store.%s in the settings", journal.ErrFull, quota, whose, setting)
}

// savedBy returns the bytes that a request would add to an artifact. One that
// spells its operation with escapes is missed here, and counted at its ending.
func savedBy(request []byte) abi.Size {
	var save struct {
		Op   abi.Op `json:"op"`
		Text string `json:"text"`
	}
	if !bytes.Contains(request, []byte(`"`+abi.OpSave+`"`)) || json.Unmarshal(request, &save) != nil || save.Op != abi.OpSave {
		return 0
	}
	return abi.Size(len(save.Text))
}
