package sqlite

import (
	"context"
	"database/sql"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/airlock/airlock/host/memory"
)

func (m memoryStore) Match(ctx context.Context, places []memory.Place, sets [][]string, limit int) ([][]int64, error) {
	matches := make([][]int64, len(sets))
	return matches, m.readIn(ctx, places, func(tx *sql.Tx, ids []int64) error {
		for i, terms := range sets {
			err := eachRow(tx, func(rows *sql.Rows) error {
				var id int64
				err := rows.Scan(&id)
				matches[i] = append(matches[i], id)
				return err
			}, `SELECT rowid FROM memory_terms(?) ORDER BY rowid DESC LIMIT ?`, withAllTerms(ids, terms), limit)
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// withAllTerms writes a full-text query for the entries of the places that have every term.
func withAllTerms(places []int64, terms []string) string {
	alternatives := make([]string, len(places))
	for i, place := range places {
		alternatives[i] = "(" + strings.Join(tokensOf(place, terms), " AND ") + ")"
	}
	return strings.Join(alternatives, " OR ")
}

// tokensOf spells out every byte that FTS5 could split at, fold or take for syntax.
func tokensOf(place int64, terms []string) []string {
	tokens := make([]string, len(terms))
	for i, term := range terms {
		token := append(strconv.AppendInt(nil, place, 10), 'x')
		for _, b := range []byte(term) {
			if 'a' <= b && b <= 'z' || '0' <= b && b <= '9' || b >= utf8.RuneSelf {
				token = append(token, b)
			} else {
				token = fmt.Appendf(token, "_%02x", b)
			}
		}
		tokens[i] = string(token)
	}
	return tokens
}
