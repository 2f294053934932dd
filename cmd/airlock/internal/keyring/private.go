package keyring

import (
	"cmp"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/airlock/airlock/runtime/signature"
)

const (
	// DefaultName is that of the key which is made and used when none is named.
	DefaultName = "me"
	// Variable holds the text of a private key, as a CI service provides a secret.
	Variable = "AIRLOCK_SIGNING_KEY"

	privateSuffix = ".pem"
)

func (k Keyring) privatePath(name string) (string, error) {
	return k.path(filepath.Join(string(k), "keys"), name, privateSuffix)
}

// Generate makes a key and trusts it. It writes the private half to path, or if that is empty to the keyring.
func (k Keyring) Generate(name, path string) (_ signature.Key, written string, err error) {
	if path == "" {
		if path, err = k.privatePath(name); err != nil {
			return signature.Key{}, "", err
		}
	}
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return signature.Key{}, "", err
	}
	text, err := signature.EncodePrivateKey(private)
	if err == nil {
		err = create(path, text)
	}
	if errors.Is(err, fs.ErrExist) {
		err = fmt.Errorf("%s exists, and a key is never overwritten: for a second one, run 'airlock keygen NAME'", path)
	}
	if err != nil {
		return signature.Key{}, "", err
	}
	if err = k.Trust(name, signature.KeyOf(private)); err != nil {
		_ = os.Remove(path)
	}
	return signature.KeyOf(private), path, err
}

// Private returns the key that a name or a path means. With neither, it is the one in [Variable], or else the default.
func (k Keyring) Private(given string) (ed25519.PrivateKey, error) {
	// A secret that CI left empty must not pass for one that was left out.
	if text, isSet := os.LookupEnv(Variable); isSet && given == "" {
		return parsePrivate(Variable, text)
	}
	if strings.Contains(given, "PRIVATE KEY") {
		return nil, errors.New("give a key's name or path, and its text only in " + Variable)
	}
	// A file in the current folder never shadows a name.
	path := given
	if kept, err := k.privatePath(cmp.Or(given, DefaultName)); err == nil && exists(kept) {
		path = kept
	}
	switch {
	case path == "":
		return nil, errors.New("you have no key to sign with: make one with 'airlock keygen', or give --key")
	case !exists(path):
		return nil, fmt.Errorf("%s is neither one of your keys nor a file", path)
	}
	text, err := readText(path)
	if err != nil {
		return nil, fmt.Errorf("read the key %s: %w", path, err)
	}
	return parsePrivate(path, text)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func parsePrivate(source, text string) (ed25519.PrivateKey, error) {
	key, err := signature.ParsePrivateKey([]byte(text))
	if err != nil {
		return nil, fmt.Errorf("the key in %s: %w", source, err)
	}
	return key, nil
}
