package postgres

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/airlock/airlock/internal/postgrestest"
	"github.com/airlock/airlock/runtime/internal/coordination"
	"github.com/airlock/airlock/runtime/store"
)

// selfSigned returns a certificate for one address, and its key.
func selfSigned(t *testing.T, address string) (certificate, key []byte) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	succeeds(t, err)
	template := &x509.Certificate{IPAddresses: []net.IP{net.ParseIP(address)}, NotAfter: time.Now().Add(time.Hour)}
	template.Subject.CommonName = "test"
	certificate, err = x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	succeeds(t, err, keyErr)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
}

func TestEveryConnectionVerifiesTheServer(t *testing.T) {
	t.Parallel()
	server := postgrestest.NewServer(t)
	database := server.URL(t)
	trusting := func(certificate []byte) string {
		file := filepath.Join(t.TempDir(), "ca.pem")
		succeeds(t, os.WriteFile(file, certificate, 0o600))
		return strings.Replace(database, "sslmode=disable", "sslmode=verify-full&sslrootcert="+file, 1)
	}
	wantRefused := func(certificate []byte, want string) {
		t.Helper()
		if _, err := Open(t.Context(), trusting(certificate), store.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
	misnamed, key := selfSigned(t, "127.0.0.2")
	server.ServeTLS(t, misnamed, key)
	wantRefused(misnamed, "not 127.0.0.1")

	certificate, key := selfSigned(t, "127.0.0.1")
	server.ServeTLS(t, certificate, key)
	wantRefused(misnamed, "unknown authority")
	s := openAt(t, trusting(certificate))
	changed, stop := coordination.Of(s).Watch("topic")
	defer stop()
	<-changed // the listener has connected
	const ours = `SELECT count(*) FROM pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE application_name = 'airlock' AND `
	if encrypted, plain := numberFrom(t, s, ours+`ssl`), numberFrom(t, s, ours+`NOT ssl`); encrypted < 3 || plain != 0 {
		t.Errorf("%d connections have TLS and %d have not, want it for work, the lease and listening", encrypted, plain)
	}
}
