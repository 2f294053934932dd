package signature_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/signature"
)

// FuzzVerify reads data as a module and as a key. A fuzzer cannot forge, so it
// then signs the module, and puts patch in the place of some of the signed bytes.
func FuzzVerify(f *testing.F) {
	signed, bare, section := fixture(f)
	private, _ := signature.EncodePrivateKey(fixtureSigner)
	for _, seed := range [][]byte{nil, signed, bare, bare[:8], section, slices.Concat(signed, section), []byte(fixtureKey), private} {
		f.Add(seed, uint16(0), uint8(0), section)
		f.Add(seed, uint16(sectionSize-1), uint8(1), []byte{0xf3, 0})
	}
	signer := keyFrom(8)
	f.Fuzz(func(t *testing.T, data []byte, fromEnd uint16, cut uint8, patch []byte) {
		checkKeys(t, data)
		checkVerdict(t, data, signed)
		module, err := signature.Sign(data, signer)
		if err != nil {
			return
		}
		if key, err := signature.Verify(module); err != nil || key != signature.KeyOf(signer) {
			t.Fatalf("what was just signed does not verify: %v", err)
		}
		content, _ := signature.Strip(module)
		if _, err := signature.Verify(data); errors.Is(err, signature.ErrUnsigned) && !bytes.Equal(content, data) {
			t.Fatalf("signing and stripping changes an unsigned module to %x", content)
		}
		at := len(module) - int(fromEnd)%(len(module)+1)
		checkVerdict(t, slices.Concat(module[:at], patch, module[min(at+int(cut), len(module)):]), signed, module)
	})
}

// checkVerdict requires that nothing verifies but the modules that were really signed.
func checkVerdict(t *testing.T, module []byte, signed ...[]byte) {
	key, err := signature.Verify(module)
	switch {
	case (err == nil) != slices.ContainsFunc(signed, func(s []byte) bool { return bytes.Equal(s, module) }):
		t.Fatalf("%x is signed by %v: %v", module, key, err)
	case (err == nil) == key.IsZero():
		t.Fatalf("the key %v comes with the error %v", key, err)
	case errors.Is(err, signature.ErrUnsigned):
		if content, err := signature.Strip(module); err == nil && !bytes.Equal(content, module) {
			t.Fatalf("%x passes for unsigned, and has a signature", module)
		}
	case err != nil && !errors.Is(err, abi.InvalidModule):
		t.Fatalf("an error of no known kind: %v", err)
	}
}

func checkKeys(t *testing.T, text []byte) {
	if key, err := signature.ParseKey(string(text)); err == nil && (key.IsZero() || key.String() != strings.TrimSpace(string(text))) {
		t.Fatalf("%q is read as the key %v", text, key)
	}
	if key, err := signature.ParsePrivateKey(text); err == nil {
		if _, err := signature.ParseKey(signature.KeyOf(key).String()); err != nil {
			t.Fatalf("the public half of %q is refused: %v", text, err)
		}
	}
}
