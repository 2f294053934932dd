package registry

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/secret"
)

// A connection serves one push or pull.
type connection struct {
	remote.Repository
	// secrets are those that were sent, which a registry may repeat in an error.
	secrets []string
}

// connect does work over TLS, or again without it if a registry on loopback has none.
func (c Client) connect(ctx context.Context, ref Reference, work func(context.Context, *connection) error) error {
	c.Timeout, c.Stall = cmp.Or(c.Timeout, 10*time.Minute), cmp.Or(c.Stall, 30*time.Second)
	ctx, cancel := context.WithTimeoutCause(ctx, c.Timeout, fmt.Errorf("the transfer took more than %v: %w", c.Timeout, context.DeadlineExceeded))
	defer cancel()
	network := newNetwork(c.Stall)
	defer network.CloseIdleConnections()
	route := guard{next: network, plainHTTP: c.PlainHTTP, local: isLoopback(ref.parts.Registry)}

	r := &connection{}
	r.Reference, r.PlainHTTP, r.MaxMetadataBytes = ref.parts, c.PlainHTTP, maxMetadata
	r.Client = &auth.Client{
		Client: &http.Client{Transport: retrying(notingSecrets{route, r})}, Header: http.Header{"User-Agent": {"airlock"}},
		Cache: auth.NewCache(), Credential: r.credential,
	}
	err := work(ctx, r)
	if lacksTLS(err) && route.local {
		r.PlainHTTP = true
		err = work(ctx, r)
	}
	switch {
	case err == nil || errors.Is(err, abi.InvalidModule):
		return err
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return r.explain(err, c.Stall)
}

// credential reads Docker's files only for a registry that asks.
func (r *connection) credential(ctx context.Context, host string) (found auth.Credential, _ error) {
	store, err := credentials.NewStoreFromDocker(credentials.StoreOptions{})
	if err == nil {
		found, err = credentials.Credential(store)(ctx, host)
	}
	if err != nil {
		// oras quotes an entry that is malformed, and with it the password.
		cause, _, quotes := strings.Cut(err.Error(), "auth '")
		if quotes {
			cause += "an auth is not base64 of USER:PASSWORD"
		}
		return found, errors.New("read Docker's credentials: " + cause)
	}
	if found != auth.EmptyCredential {
		basic := base64.StdEncoding.EncodeToString([]byte(found.Username + ":" + found.Password))
		r.secrets = append(r.secrets, found.Password, found.RefreshToken, found.AccessToken, basic)
	}
	return found, nil
}

// notingSecrets adds those that a registry hands out: its tokens, and the query of a signed address.
type notingSecrets struct {
	next http.RoundTripper
	in   *connection
}

func (n notingSecrets) RoundTrip(request *http.Request) (*http.Response, error) {
	if _, token, sent := strings.Cut(request.Header.Get("Authorization"), " "); sent {
		n.in.secrets = append(n.in.secrets, token)
	}
	if isRedirect := request.Response != nil; isRedirect && request.URL.RawQuery != "" {
		n.in.secrets = append(n.in.secrets, request.URL.RawQuery)
	}
	return n.next.RoundTrip(request)
}

// explain returns one short line, since most of it may be the registry's words.
func (r *connection) explain(err error, stall time.Duration) error {
	status := 0
	if refusal, answered := errors.AsType[*errcode.ErrorResponse](err); answered {
		status = refusal.StatusCode
	}
	cause := ""
	switch {
	case status == http.StatusUnauthorized || status == http.StatusForbidden || errors.Is(err, auth.ErrBasicCredentialNotFound):
		cause = "the registry denies access: check the name, and log in with 'docker login " + r.Reference.Registry + "'"
	case errors.Is(err, errdef.ErrNotFound):
		cause = "the registry does not have it"
	case errors.Is(err, errdef.ErrSizeExceedsLimit):
		return refusef("the OCI manifest is larger than the limit of %s", abi.Size(maxMetadata))
	case errors.Is(err, os.ErrDeadlineExceeded):
		cause = fmt.Sprintf("the registry was silent for %v", stall)
	case lacksTLS(err):
		return ErrPlainHTTP
	}
	words := strings.Join(strings.Fields(secret.NewRedactor(r.secrets...).Text(err.Error())), " ")
	if runes := []rune(words); len(runes) > 500 {
		words = string(runes[:500]) + "…"
	}
	if cause != "" {
		words = cause + " (" + words + ")"
	}
	return explained{words, err}
}

type explained struct {
	words string
	cause error
}

func (e explained) Error() string { return e.words }
func (e explained) Unwrap() error { return e.cause }

func lacksTLS(err error) bool {
	_, isOther := errors.AsType[tls.RecordHeaderError](err)
	return isOther || errors.Is(err, http.ErrSchemeMismatch)
}
