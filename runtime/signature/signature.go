// Package signature signs WebAssembly modules with Ed25519, and verifies them.
//
// A signature is a module's last section, and covers every byte before it: the
// code and the manifest alike. docs/publishing.md has the format. [Verify] says
// who signed. Whether to trust that key is for its caller to decide.
package signature

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"errors"
	"slices"

	"github.com/airlock/airlock/abi"
)

// Section is the name of the custom section that holds a signature.
const Section = "airlock.signature"

const (
	version = 1
	// domain keeps a signature from meaning anything in another protocol, or version.
	domain = "airlock.signature.v1\x00"

	bodySize = 1 + ed25519.PublicKeySize + ed25519.SignatureSize
	// opening is the one way to start the section, whose size is fixed.
	opening = string(rune(customSection)) + string(rune(1+len(Section)+bodySize)) + string(rune(len(Section))) + Section
)

// ErrUnsigned is returned by [Verify] for a module with no signature.
var ErrUnsigned = errors.New("the module is not signed")

// Sign returns a copy of a module that ends with key's signature, in place of
// any that it had. The same module and key always give the same bytes.
func Sign(module []byte, key ed25519.PrivateKey) ([]byte, error) {
	if len(key) != ed25519.PrivateKeySize {
		return nil, errors.New("the key is not an Ed25519 private key")
	}
	content, err := Strip(module)
	if err != nil {
		return nil, err
	}
	signer := KeyOf(key)
	return slices.Concat(content, []byte(opening), []byte{version}, signer[:], ed25519.Sign(key, message(signer, content))), nil
}

// Strip returns a copy of a module without its signature, right or wrong.
func Strip(module []byte) ([]byte, error) {
	content, from := make([]byte, 0, len(module)), 0
	whole := eachSignature(module, func(s span) {
		content, from = append(content, module[from:s.start]...), s.end
	})
	if !whole {
		return nil, abi.Failf(abi.InvalidModule, "this is not a whole WebAssembly module")
	}
	return append(content, module[from:]...), nil
}

// Verify returns the key that signed a module. Its error is [ErrUnsigned], or
// an [*abi.Failure] that says what is wrong. It does not validate the code.
func Verify(module []byte) (Key, error) {
	var last span
	count := 0
	eachSignature(module, func(s span) { last, count = s, count+1 })
	start := len(module) - len(opening) - bodySize
	endsWithOne := start >= 0 && bytes.HasPrefix(module[start:], []byte(opening))
	switch {
	case count == 0 && !endsWithOne:
		return Key{}, ErrUnsigned
	case count == 0:
		// A changed size has made the signature part of another section.
		return wrong(changed)
	case count > 1:
		return wrong("the module has %d signature sections, and may have only one", count)
	case last.body < last.end && module[last.body] != version:
		return wrong("it has the format %d, and this version of Airlock knows only %d", module[last.body], version)
	case last.end != len(module):
		return wrong("it must end the module, and %d bytes follow it", len(module)-last.end)
	case !endsWithOne || last.start != start:
		return wrong("its section is not in the one encoding that the format allows")
	}
	signer, proof := Key(module[last.body+1:]), module[len(module)-ed25519.SignatureSize:]
	if !signer.isSound() {
		return wrong("its key is not one that a signer can hold")
	}
	if !ed25519.Verify(signer[:], message(signer, module[:start]), proof) {
		return wrong(changed)
	}
	return signer, nil
}

// Check is [Verify] for those who accept a module with no signature. Its key is then zero.
func Check(module []byte) (Key, error) {
	signer, err := Verify(module)
	if errors.Is(err, ErrUnsigned) {
		return Key{}, nil
	}
	return signer, err
}

const changed = "the module's code or manifest, or the signature itself, has changed since it was signed"

func wrong(format string, args ...any) (Key, error) {
	return Key{}, abi.Failf(abi.InvalidModule, "the signature is wrong: "+format, args...)
}

func message(signer Key, content []byte) []byte {
	sum := sha256.Sum256(content)
	return slices.Concat([]byte(domain), signer[:], sum[:])
}
