package settings

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/airlock/airlock/abi"
)

// Store says where runs are kept, and the bytes that each tenant may keep. A workspace cannot set it.
type Store struct {
	// URL is a server's, or a file's path. It may hold ${VARIABLE}.
	URL           string
	JournalQuota  Quota `toml:"journal_quota"`
	ArtifactQuota Quota `toml:"artifact_quota"`
	MemoryQuota   Quota `toml:"memory_quota"`
}

var (
	serverSigns = regexp.MustCompile(`(?i)://|^postgres(ql)?:|password\s*=`)
	passwordsIn = regexp.MustCompile(`(?i)://[^:@/]*:(.*)@|password=([^&]*)`)
)

// IsServer reports whether a store's URL is meant for a server. One that is
// mistyped must not become the name of a file, with its password.
func IsServer(url string) bool { return serverSigns.MatchString(url) }

// PasswordsIn returns the passwords in a store's URL, as they are spelt there and as they are meant.
func PasswordsIn(address string) (passwords []string) {
	for _, match := range passwordsIn.FindAllStringSubmatch(strings.TrimSpace(address), -1) {
		spelt := match[1] + match[2]
		meant, _ := url.PathUnescape(spelt)
		passwords = append(passwords, spelt, meant)
	}
	return passwords
}

// Locate returns the store's URL with its variables filled in, or "". A relative path starts from home.
func (s Store) Locate(home string) (string, error) {
	address, err := new(Secrets).Expand("", s.URL)
	if err != nil {
		return "", fmt.Errorf("store.url: %w", err)
	}
	if address = strings.TrimSpace(address); IsServer(address) {
		return address, nil
	}
	return anchored(home, address), nil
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
