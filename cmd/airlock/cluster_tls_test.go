//go:build unix

package main

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/postgrestest"
	"github.com/airlock/airlock/internal/temporaltest"
)

// shield puts mutual TLS before Temporal. Both ends have the certificate in own.pem, which is its own authority.
func (f *fleet) shield() {
	public, private, err := ed25519.GenerateKey(nil)
	f.check(err)
	template := &x509.Certificate{DNSNames: []string{"temporal.test"}, NotAfter: time.Now().Add(time.Hour)}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	f.check(err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	f.check(err)
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	f.check(os.WriteFile(filepath.Join(f.home, "own.pem"), both, 0o600))
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(both)
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}},
		ClientAuth:   tls.RequireAndVerifyClientCert, ClientCAs: trusted, NextProtos: []string{"h2"},
	})
	f.check(err)
	f.t.Cleanup(func() { _ = listener.Close() })
	behind := f.temporal
	f.temporal = listener.Addr().String()
	relay := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if server, err := net.Dial("tcp", behind); err == nil {
				go relay(client, server)
				go relay(server, client)
			}
		}
	}()
}

func TestClusterConnectsWithMutualTLS(t *testing.T) {
	optIn(t)
	f := newFleet(t, temporaltest.Address(t), postgrestest.URL(t), t.TempDir(), "10s")
	f.shield()
	agent := filepath.Join(f.home, "end.wasm")
	f.check(os.WriteFile(agent, sender(abi.ImportModule, abi.RunExport, []string{`{"op":"finish","result":{"conclusion":"over"}}`}), 0o600))
	run := func() *process { return f.start("run", agent, "Go", "--json", "--temporal", f.temporal) }

	for _, step := range []struct{ settings, refusal string }{
		{"server_name = 'temporal.test'\n", "unknown authority"},
		{"ca_file = 'own.pem'\n", "connect to Temporal"},
	} {
		f.addSettings("%s", step.settings)
		if p := run(); p.Wait() == nil || !strings.Contains(p.stderr.String(), step.refusal) {
			t.Errorf("with no more than %s: %s", step.settings, &p.stderr)
		}
	}
	f.addSettings("cert_file = 'own.pem'\nkey_file = 'own.pem'\n")
	f.hire(1, 1)
	if got := f.outcome(run()); got.Conclusion != "over" {
		t.Errorf("got %+v", got)
	}
}
