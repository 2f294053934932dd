package host_test

import (
	"strings"
	"testing"

	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/internal/limittest"
)

func TestLimits(t *testing.T) {
	limittest.Edge(t, "grant.list", func(n int) any {
		return limittest.Outcome(host.ParseGrants(strings.Split(limittest.List("tool#", n), ",")))
	}, "at most 1024 grants")
	limittest.Edge(t, "grant.size", func(n int) any {
		return limittest.Outcome(host.ParseGrants([]string{limittest.Padded("Read(…)", n)}))
	}, "longer than 4096 bytes")
}
