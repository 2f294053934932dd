package signature_test

import (
	"bytes"
	"crypto/ecdh"
	"crypto/x509"
	"encoding/pem"
	"strings"
	"testing"

	"github.com/airlock/airlock/runtime/signature"
)

func TestAPublicKeyHasOneSpelling(t *testing.T) {
	for seed := range byte(50) {
		key := signature.KeyOf(keyFrom(seed))
		if read, err := signature.ParseKey(" " + key.String() + "\r\n"); err != nil || read != key {
			t.Fatalf("%v reads as %v: %v", key, read, err)
		}
	}
	beyondThePrime := signature.Key(bytes.Repeat([]byte{0xff}, 32))
	for _, text := range []string{
		"", strings.TrimPrefix(fixtureKey, "ed25519:"), fixtureKey + "=", fixtureKey + "AAAA", fixtureKey[:len(fixtureKey)-1],
		signature.Key{}.String(), signature.Key{1}.String(), beyondThePrime.String(),
	} {
		if _, err := signature.ParseKey(text); err == nil {
			t.Errorf("%q passes for a key", text)
		}
	}
}

func TestAPrivateKeyReadsAsPeopleSaveIt(t *testing.T) {
	text, err := signature.EncodePrivateKey(fixtureSigner)
	if err != nil {
		t.Fatal(err)
	}
	for _, saved := range []string{string(text), "\uFEFF" + strings.ReplaceAll(string(text), "\n", "\r\n"), " " + strings.TrimSpace(string(text))} {
		if key, err := signature.ParsePrivateKey([]byte(saved)); err != nil || !key.Equal(fixtureSigner) {
			t.Errorf("%q: %v", saved, err)
		}
	}
	other, _ := ecdh.X25519().NewPrivateKey(fixtureSigner.Seed())
	der, _ := x509.MarshalPKCS8PrivateKey(other)
	for _, wrong := range [][]byte{nil, text[:60], pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})} {
		if _, err := signature.ParsePrivateKey(wrong); err == nil {
			t.Errorf("%q passes for a key", wrong)
		}
	}
}
