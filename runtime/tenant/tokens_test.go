package tenant

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestATokenWorksUntilAnyProcessRevokesIt(t *testing.T) {
	s := newSite(t)
	server, other := s.serve(Tenant{}, Tenant{Name: "acme"}), s.serve(Tenant{})
	secret, made, err := other.Tokens().New(t.Context(), "acme", "support bot")
	must(t, err)
	own, _, err := other.Tokens().New(t.Context(), "", "")
	must(t, err)
	for token, want := range map[string]string{secret: "acme", own: ""} {
		if tenant, err := server.Authenticate(t.Context(), token); err != nil || tenant.Name != want || !strings.HasPrefix(token, TokenPrefix) {
			t.Errorf("%s is of %q (error %v)", token, tenant.Name, err)
		}
	}
	_, err = other.Authenticate(t.Context(), secret)
	wantRefusal(t, err, BadToken, "no longer configured")
	for _, wrong := range []string{"", made.ID, TokenPrefix + made.ID + "_", secret + "A", secret[:len(secret)-1], strings.ToLower(secret), "\x00", strings.Repeat("_", 1<<20)} {
		_, err := server.Authenticate(t.Context(), wrong)
		wantRefusal(t, err, BadToken, "unknown")
	}
	if list, err := server.Tokens().List(t.Context()); err != nil || len(list) != 2 || !strings.Contains(secret, list[0].ID) && !strings.Contains(secret, list[1].ID) {
		t.Errorf("the list is %+v (error %v)", list, err)
	}
	files, _ := filepath.Glob(filepath.Join(s.dir, "store.db*"))
	stored := false
	for _, file := range files {
		data, _ := os.ReadFile(file)
		if stored = stored || bytes.Contains(data, []byte("support bot")); bytes.Contains(data, []byte(secret[len(secret)-20:])) {
			t.Errorf("%s holds the secret", file)
		}
	}
	if !stored {
		t.Error("the token is not in the files that were searched")
	}

	for token, by := range map[string]string{secret: made.ID, own: own} {
		_, err = other.Tokens().Revoke(t.Context(), by)
		must(t, err)
		_, err = server.Authenticate(t.Context(), token)
		wantRefusal(t, err, BadToken, "revoked")
		_, err = other.Tokens().Revoke(t.Context(), by)
		wantRefusal(t, err, NotFound, "no such token")
	}
	_, _, err = other.Tokens().New(t.Context(), "acme", "two\nlines")
	wantRefusal(t, err, BadRequest, "label")
}
