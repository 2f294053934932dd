// Package keyring keeps the user's private keys, and the public keys that they
// trust. Both are in Airlock's home, where no workspace has a say.
package keyring

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/internal/textfile"
	"github.com/airlock/airlock/runtime/signature"
)

const publicSuffix = ".pub"

// A Keyring is the path of Airlock's home. An empty one trusts nobody.
type Keyring string

// A Signer is a trusted key, with the user's own name for it.
type Signer struct {
	Name string
	Key  signature.Key
}

// Each key has a file of its own, so that two processes never undo each other's change.
func (k Keyring) signersDir() string { return filepath.Join(string(k), "signers") }

func (k Keyring) path(dir, name, suffix string) (string, error) {
	switch {
	case k == "":
		return "", errors.New("there is nowhere to keep keys: set AIRLOCK_HOME")
	case !host.ValidName(name):
		return "", fmt.Errorf("a key's name is 1 to 128 letters, digits, '_', '-' and '.', and %.40q is not", name)
	}
	return filepath.Join(dir, strings.ToLower(name)+suffix), nil
}

// Signers lists the trusted keys by name.
func (k Keyring) Signers() (signers []Signer, _ error) {
	if k == "" {
		return nil, nil
	}
	files, err := os.ReadDir(k.signersDir())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("read the trusted keys: %w", err)
	}
	for _, file := range files {
		if name, isKey := strings.CutSuffix(file.Name(), publicSuffix); isKey {
			key, err := readPublic(k.fileOf(name))
			if err != nil {
				return nil, fmt.Errorf("read the trusted key %s: %w", k.fileOf(name), err)
			}
			signers = append(signers, Signer{name, key})
		}
	}
	return signers, nil
}

func (k Keyring) fileOf(name string) string { return filepath.Join(k.signersDir(), name+publicSuffix) }

func readPublic(path string) (signature.Key, error) {
	text, err := readText(path)
	if err != nil {
		return signature.Key{}, err
	}
	return signature.ParseKey(text)
}

// NameOf returns the name under which a key is trusted, or "" if it is not.
func (k Keyring) NameOf(key signature.Key) (string, error) {
	signers, err := k.Signers()
	for _, signer := range signers {
		if signer.Key == key {
			return signer.Name, nil
		}
	}
	return "", err
}

// Trust adds a key. It gives no name to two keys, and no key two names.
func (k Keyring) Trust(name string, key signature.Key) error {
	path, err := k.path(k.signersDir(), name, publicSuffix)
	if err != nil {
		return err
	}
	if known, err := k.NameOf(key); err != nil || strings.EqualFold(known, name) {
		return err
	} else if known != "" {
		return fmt.Errorf("that key is already trusted, as %s", known)
	}
	if err = create(path, []byte(key.String()+"\n")); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("another key is trusted as %s: choose another name, or first run 'airlock keys remove %[1]s'", name)
	}
	return err
}

// Remove ends the trust in a key, given by its name or in full, under every name that it has.
func (k Keyring) Remove(given string) (removed []Signer, _ error) {
	signers, err := k.Signers()
	key, _ := signature.ParseKey(given)
	for _, signer := range signers {
		if strings.EqualFold(signer.Name, given) {
			key = signer.Key
		}
	}
	for _, signer := range signers {
		if signer.Key == key {
			removed, err = append(removed, signer), cmp.Or(err, os.Remove(k.fileOf(signer.Name)))
		}
	}
	if err == nil && removed == nil {
		err = fmt.Errorf("%.60q is not a trusted key (see 'airlock keys list')", given)
	}
	return removed, err
}

func readText(path string) (string, error) {
	const most = 16 << 10
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, most+1))
	if err != nil {
		return "", err
	} else if len(data) > most {
		return "", errors.New("it is too large to be a key")
	}
	return textfile.Decode(data)
}

// create writes a private file, and never over another.
func create(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err = cmp.Or(err, file.Sync(), file.Close()); err != nil {
		_ = os.Remove(path)
	}
	return err
}
