package settings

import (
	"errors"
	"fmt"

	"github.com/airlock/airlock/abi"
)

// Store holds the bytes that each tenant may keep. A workspace cannot set it.
type Store struct {
	JournalQuota  Quota `toml:"journal_quota"`
	ArtifactQuota Quota `toml:"artifact_quota"`
	MemoryQuota   Quota `toml:"memory_quota"`
}

// A Quota reads a number of bytes, or a size with a unit.
type Quota struct{ abi.Size }

// UnmarshalTOML implements toml.Unmarshaler.
func (q *Quota) UnmarshalTOML(value any) (err error) {
	if q.Size, err = abi.ParseSize(fmt.Sprint(value)); err == nil && q.Size == 0 {
		return errors.New("a quota must be above 0")
	}
	return err
}
