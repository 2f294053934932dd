package signature

import (
	"bytes"
	"crypto/ecdh"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"math/big"
	"slices"
	"strings"
)

const (
	keyPrefix = "ed25519:"
	pemType   = "PRIVATE KEY"
)

// A Key is a signer's public key. The zero Key stands for nobody, and verifies nothing.
type Key [ed25519.PublicKeySize]byte

// KeyOf returns the public half of a private key.
func KeyOf(private ed25519.PrivateKey) Key { return Key(private.Public().(ed25519.PublicKey)) }

// IsZero reports whether k stands for nobody.
func (k Key) IsZero() bool { return k == Key{} }

// String returns "ed25519:" and the key in URL-safe base64, without padding.
func (k Key) String() string { return keyPrefix + base64.RawURLEncoding.EncodeToString(k[:]) }

// ParseKey reads what [Key.String] writes. Its errors do not repeat the text,
// which may be a private key given by mistake.
func ParseKey(text string) (key Key, _ error) {
	text = strings.TrimSpace(text)
	raw, _ := base64.RawURLEncoding.DecodeString(strings.TrimPrefix(text, keyPrefix))
	if copy(key[:], raw); key.String() != text {
		return Key{}, errors.New(`a public key is "` + keyPrefix + `" and 43 letters, digits, '-' and '_'`)
	}
	if !key.isSound() {
		return Key{}, errors.New("that public key is not one that a signer can hold")
	}
	return key, nil
}

// isSound refuses what crypto/ed25519 lets pass: a second spelling of a point,
// and a point of small order, for which one signature fits many modules.
func (k Key) isSound() bool {
	k[len(k)-1] &= 0x7f
	slices.Reverse(k[:])
	one, y := big.NewInt(1), new(big.Int).SetBytes(k[:])
	prime := new(big.Int).Sub(new(big.Int).Lsh(one, 255), big.NewInt(19))
	// X25519 refuses small orders, and knows the point as u = (1+y)/(1-y).
	u := new(big.Int).ModInverse(new(big.Int).Sub(one, y), prime)
	if u == nil || y.Cmp(prime) >= 0 {
		return false
	}
	u.Mul(u, y.Add(y, one)).Mod(u, prime).FillBytes(k[:])
	slices.Reverse(k[:])
	point, _ := ecdh.X25519().NewPublicKey(k[:])
	scalar, err := ecdh.X25519().NewPrivateKey(bytes.Repeat([]byte{1}, len(k)))
	if err == nil {
		_, err = scalar.ECDH(point)
	}
	return err == nil
}

// EncodePrivateKey returns a key as PKCS #8 in PEM, as OpenSSL keeps one.
func EncodePrivateKey(key ed25519.PrivateKey) ([]byte, error) {
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	return pem.EncodeToMemory(&pem.Block{Type: pemType, Bytes: der}), nil
}

// ParsePrivateKey reads what [EncodePrivateKey] writes.
func ParsePrivateKey(text []byte) (ed25519.PrivateKey, error) {
	block, _ := pem.Decode(bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\uFEFF"))))
	if block == nil || block.Type != pemType {
		return nil, errors.New(`it is not an unencrypted PKCS #8 key, whose first line is "-----BEGIN ` + pemType + `-----"`)
	}
	parsed, err := x509.ParsePKCS8PrivateKey(block.Bytes)
	key, isEd25519 := parsed.(ed25519.PrivateKey)
	if err != nil || !isEd25519 {
		return nil, errors.New("it is damaged, or not an Ed25519 key")
	}
	return key, nil
}
