package tenant

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/airlock/airlock/runtime/store"
)

// TokenPrefix starts every token, so that a scanner for secrets can know one.
const TokenPrefix = "airlock_"

const (
	tokenKind    = "token"
	tokenIDBytes = 6
)

// Tokens keeps the hashes of tokens. Nothing is cached, so a change holds at once for every process.
type Tokens struct{ Shelf store.Shelf }

// A Token is what is known of one, which is not enough to use it.
type Token struct {
	ID     string    `json:"id"`
	Tenant string    `json:"tenant"`
	Time   time.Time `json:"time"`
	Label  string    `json:"label,omitempty"`
}

// A token has 130 random bits, so a fast hash is as good as a slow one.
type storedToken struct {
	Token
	SHA256 []byte `json:"sha256"`
}

// Tokens are all on the operator's shelf, since one is looked up before its tenant is known.
func tokenItem(id string) store.ItemName { return store.ItemName{Kind: tokenKind, Key: id} }

// New makes a token. Its secret cannot be read again.
func (t Tokens) New(ctx context.Context, tenant, label string) (secret string, _ Token, _ error) {
	if err := (Tenant{Name: tenant}).Validate(); err != nil {
		return "", Token{}, refuse(BadRequest, "%v", err)
	}
	if !isLine(label) {
		return "", Token{}, refuse(BadRequest, "a token's label is one line of at most %d bytes", maxLine)
	}
	var random [tokenIDBytes]byte
	_, _ = rand.Read(random[:])
	token := Token{ID: hex.EncodeToString(random[:]), Tenant: tenant, Time: time.Now().UTC(), Label: label}
	secret = TokenPrefix + token.ID + "_" + rand.Text()
	hash := sha256.Sum256([]byte(secret))
	value, _ := json.Marshal(storedToken{token, hash[:]})
	if _, err := t.Shelf.Put(ctx, store.Item{ItemName: tokenItem(token.ID), Value: value}, nil); err != nil {
		return "", Token{}, fmt.Errorf("store the token: %w", err)
	}
	return secret, token, nil
}

// List returns the tokens of all tenants, the oldest first.
func (t Tokens) List(ctx context.Context) ([]Token, error) {
	items, err := t.Shelf.Items(ctx, store.ItemFilter{Tenant: new(""), Kind: tokenKind})
	if err != nil {
		return nil, fmt.Errorf("list the tokens: %w", err)
	}
	tokens := make([]Token, len(items))
	for i, item := range items {
		if err := decode(item, &tokens[i]); err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(tokens, func(a, b Token) int { return a.Time.Compare(b.Time) })
	return tokens, nil
}

// Revoke removes a token, given its id or its secret.
func (t Tokens) Revoke(ctx context.Context, token string) (Token, error) {
	stored, found, err := t.find(ctx, token)
	if err != nil {
		return Token{}, err
	} else if !found {
		return Token{}, refuse(NotFound, "there is no such token")
	}
	return stored.Token, t.Shelf.Delete(ctx, tokenItem(stored.ID))
}

func (t Tokens) find(ctx context.Context, idOrSecret string) (stored storedToken, found bool, _ error) {
	id, _, _ := strings.Cut(strings.TrimPrefix(idOrSecret, TokenPrefix), "_")
	if len(id) != 2*tokenIDBytes || strings.Trim(id, "0123456789abcdef") != "" {
		return stored, false, nil
	}
	item, err := t.Shelf.Item(ctx, tokenItem(id))
	if errors.Is(err, store.ErrNoItem) {
		return stored, false, nil
	} else if err != nil {
		return stored, false, fmt.Errorf("look the token up: %w", err)
	}
	return stored, true, decode(item, &stored)
}

// Tokens returns the tokens in the tenants' store.
func (t *Tenants) Tokens() Tokens { return Tokens{t.options.Store} }

// Authenticate returns a token's tenant.
func (t *Tenants) Authenticate(ctx context.Context, secret string) (Tenant, error) {
	stored, found, err := t.Tokens().find(ctx, secret)
	if err != nil {
		return Tenant{}, err
	}
	if hash := sha256.Sum256([]byte(secret)); !found || subtle.ConstantTimeCompare(hash[:], stored.SHA256) != 1 {
		return Tenant{}, refuse(BadToken, "the token is unknown or revoked")
	}
	tenant, found := t.Tenant(stored.Tenant)
	if !found {
		return Tenant{}, refuse(BadToken, "the token's tenant is no longer configured")
	}
	return tenant, nil
}

func decode(item store.Item, into any) error {
	if err := json.Unmarshal(item.Value, into); err != nil {
		return fmt.Errorf("the stored %s %q is damaged: %w", item.Kind, item.Key, err)
	}
	return nil
}
