package signature_test

import (
	"bytes"
	"crypto/ed25519"
	"errors"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/signature"
)

// The fixture was signed with OpenSSL, by the steps in docs/publishing.md. Never make it anew.
const (
	fixtureKey  = "ed25519:6kpsY-KcUgq-9VB7Ey7F-ZVHdq6-vnuSQh7qaRRG0iw"
	sectionSize = 117
)

var fixtureSigner = keyFrom(7)

func keyFrom(seed byte) ed25519.PrivateKey {
	return ed25519.NewKeyFromSeed(bytes.Repeat([]byte{seed}, ed25519.SeedSize))
}

func fixture(t testing.TB) (signed, bare, section []byte) {
	signed, err := os.ReadFile("testdata/v1.wasm")
	if err != nil {
		t.Fatal(err)
	}
	cut := len(signed) - sectionSize
	return signed, signed[:cut:cut], signed[cut:]
}

func TestVersion1StaysAsItIs(t *testing.T) {
	signed, bare, _ := fixture(t)
	if key, err := signature.Verify(signed); err != nil || key.String() != fixtureKey {
		t.Fatalf("signed by %v: %v", key, err)
	}
	if again, err := signature.Sign(bare, fixtureSigner); err != nil || !bytes.Equal(again, signed) {
		t.Fatalf("signing gives other bytes: %v", err)
	}
	if _, err := signature.Verify(bare); !errors.Is(err, signature.ErrUnsigned) {
		t.Fatalf("without its section: %v", err)
	}
}

func TestSigningAgainReplacesEverySignature(t *testing.T) {
	signed, bare, section := fixture(t)
	want, _ := signature.Sign(bare, keyFrom(8))
	for _, module := range [][]byte{signed, slices.Concat(signed, section), slices.Concat(bare[:8], section, bare[8:])} {
		if got, err := signature.Sign(module, keyFrom(8)); err != nil || !bytes.Equal(got, want) {
			t.Errorf("got %x: %v", got, err)
		}
	}
	if _, err := signature.Sign(signed[:len(signed)-1], keyFrom(8)); !errors.Is(err, abi.InvalidModule) {
		t.Errorf("signing a cut module: %v", err)
	}
}

func TestAWrongSignatureIsRefusedWithItsCause(t *testing.T) {
	signed, bare, section := fixture(t)
	emptyCustom, name, body := []byte{0, 1, 0}, section[3:20], section[20:]
	// Under the neutral point as a key, this signature fits every message.
	neutral := append([]byte{1}, make([]byte, 31)...)
	swallowing := slices.Concat(bare, []byte{0, sectionSize + 1, 0}, section)
	airlock, err := runtime.New(runtime.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer airlock.Close()
	if agent, err := airlock.Load(t.Context(), signed); err != nil || agent.Manifest.Name != "fixture" {
		t.Fatalf("the right signature: %v", err)
	}
	for what, c := range map[string]struct {
		module []byte
		cause  string
	}{
		"code":                {bytes.Replace(signed, []byte(`"ok"`), []byte(`"oh"`), 1), "changed since"},
		"manifest":            {bytes.Replace(signed, []byte("Read"), []byte("Reap"), 1), "changed since"},
		"a section before it": {slices.Concat(bare, emptyCustom, section), "changed since"},
		"inside a section":    {swallowing, "changed since"},
		"a section after it":  {slices.Concat(signed, emptyCustom), "3 bytes follow"},
		"a byte after it":     {append(bytes.Clone(signed), 0), "1 bytes follow"},
		"at the start":        {slices.Concat(bare[:8], section, bare[8:]), "must end the module"},
		"twice":               {slices.Concat(signed, section), "2 signature sections"},
		"a later format":      {slices.Concat(bare, section[:20], []byte{2}, body[1:]), "format 2"},
		"a padded size":       {slices.Concat(bare, []byte{0, 0xf3, 0}, section[2:]), "one encoding"},
		"a padded name":       {slices.Concat(bare, []byte{0, 116, 0x91, 0}, name, body), "one encoding"},
		"a longer body":       {slices.Concat(bare, []byte{0, 116}, section[2:], []byte{0}), "one encoding"},
		"no body":             {slices.Concat(bare, []byte{0, 18, 17}, name), "one encoding"},
		"a key of nobody's":   {slices.Concat(bare, section[:21], neutral, neutral, make([]byte, 32)), "not one that a signer can hold"},
	} {
		_, verifying := signature.Verify(c.module)
		_, inspecting := runtime.Inspect(c.module)
		_, loading := airlock.Load(t.Context(), c.module)
		for _, err := range []error{verifying, inspecting, loading} {
			if !errors.Is(err, abi.InvalidModule) || !strings.Contains(err.Error(), c.cause) {
				t.Errorf("%s: got %v, want %q", what, err, c.cause)
			}
		}
	}
}

func TestNoChangeOfOneByteVerifies(t *testing.T) {
	signed, _, _ := fixture(t)
	random := rand.New(rand.NewPCG(1, 2))
	for at := range signed {
		other := byte(1 + random.IntN(255))
		flipped := func(bits byte) []byte { return slices.Concat(signed[:at], []byte{signed[at] ^ bits}, signed[at+1:]) }
		for _, module := range [][]byte{
			flipped(other), flipped(1), flipped(0x80), signed[:at],
			slices.Concat(signed[:at], signed[at+1:]), slices.Concat(signed[:at], []byte{other}, signed[at:]),
		} {
			if key, err := signature.Verify(module); err == nil {
				t.Fatalf("after a change at byte %d, it is signed by %v", at, key)
			}
		}
	}
}
