package postgres

import (
	"cmp"
	"errors"
	"net"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
)

const defaultConnections = 16

var (
	passwords = regexp.MustCompile(`(://[^:@]*):.*(@)|(?i)(password\s*=)[^&]*`)
	// An @ past the host is the sign of a password that was cut at one of these.
	strayAt = regexp.MustCompile(`://[^/?#]*[/?#].*@`)
	// Before the ?, a password would be taken for part of a name, which messages show.
	strayPassword = regexp.MustCompile(`(?i)^[^?]*password\s*=`)

	errEncoding = errors.New("special characters in it must be percent-encoded, as %40 for @ and %2F for /. PGPASSWORD can hold the password instead")
)

// parseURL never quotes the password, or what may be a part of it.
func parseURL(url string) (*pgxpool.Config, error) {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(url), "://")
	if scheme = strings.ToLower(scheme); scheme != "postgres" && scheme != "postgresql" {
		return nil, errors.New("it must begin with postgres://")
	}
	if url = scheme + "://" + rest; strayAt.MatchString(url) || strings.Count(url, "@") > 1 {
		return nil, errEncoding
	}
	if strayPassword.MatchString(url) {
		return nil, errors.New("a password must be a parameter of its own, after a ?")
	}
	config, err := pgxpool.ParseConfig(url)
	if err != nil {
		_, err = pgxpool.ParseConfig(passwords.ReplaceAllString(url, "$1$2$3"))
		return nil, cmp.Or(err, errEncoding)
	}
	if !strings.Contains(url, "pool_max_conns=") {
		config.MaxConns = defaultConnections
	}
	conn := config.ConnConfig
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, 10*time.Second)
	conn.RuntimeParams["application_name"] = cmp.Or(conn.RuntimeParams["application_name"], "airlock")
	// The probes find a server that has gone without a word.
	probes := net.KeepAliveConfig{Enable: true, Idle: 10 * time.Second, Interval: 5 * time.Second, Count: 3}
	conn.DialFunc = (&net.Dialer{Timeout: conn.ConnectTimeout, KeepAliveConfig: probes}).DialContext
	return config, nil
}

func nameOf(config *pgxpool.Config) string {
	conn := config.ConnConfig
	return "postgres://" + net.JoinHostPort(conn.Host, strconv.Itoa(int(conn.Port))) + "/" + conn.Database
}

// String names the store's server and database, without a user or a password.
func (s *Store) String() string { return s.name }
