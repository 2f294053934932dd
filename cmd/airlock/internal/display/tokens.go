package display

import (
	"bufio"
	"cmp"
	"io"

	"github.com/airlock/airlock/runtime/tenant"
)

// Tokens writes a table of tokens, and marks those whose tenant is not configured.
func Tokens(w io.Writer, tokens []tenant.Token, configured func(tenant string) bool) error {
	table := sheet{numeric: "<<<<"}
	table.add("ID", "MADE", "TENANT", "LABEL")
	for _, token := range tokens {
		table.add(line(token.ID), token.Time.Local().Format("2006-01-02 15:04"), line(cmp.Or(token.Tenant, "(you)")), line(token.Label))
		if !configured(token.Tenant) {
			table.note("  ", "refused, since the settings no longer have this tenant")
		}
	}
	buffered := bufio.NewWriter(w)
	table.write(buffered)
	return buffered.Flush()
}
