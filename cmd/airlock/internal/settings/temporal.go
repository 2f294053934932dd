package settings

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
)

// Temporal is what docs/cluster.md describes. A workspace cannot set it.
type Temporal struct {
	Namespace, Queue string
	// TLS is implied by any of the four after it, and by a key.
	TLS        bool
	CAFile     string `toml:"ca_file"`
	CertFile   string `toml:"cert_file"`
	KeyFile    string `toml:"key_file"`
	ServerName string `toml:"server_name"`
	APIKeyEnv  string `toml:"api_key_env"`

	Heartbeat, Patience Age
}

// TLSConfig returns nil for a plain connection.
func (t Temporal) TLSConfig() (*tls.Config, error) {
	if !t.TLS && t.CAFile+t.CertFile+t.KeyFile+t.ServerName == "" {
		return nil, nil
	}
	config := &tls.Config{ServerName: t.ServerName}
	if t.CAFile != "" {
		authorities, err := os.ReadFile(t.CAFile)
		if err != nil {
			return nil, fmt.Errorf("temporal.ca_file: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("temporal.ca_file: %s holds no certificate in PEM", t.CAFile)
		}
	}
	if (t.CertFile == "") != (t.KeyFile == "") {
		return nil, errors.New("temporal.cert_file and temporal.key_file go together")
	}
	if t.CertFile != "" {
		own, err := tls.LoadX509KeyPair(t.CertFile, t.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("temporal.cert_file and key_file: %w", err)
		}
		config.Certificates = []tls.Certificate{own}
	}
	return config, nil
}
