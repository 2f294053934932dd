package limittest

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
)

// A row is one limit of the table.
type row struct {
	figure int64
	// test names a test that passes the limit, where the row's own only pins it.
	test string
}

// startDir is read before any test can leave it.
var startDir, _ = os.Getwd()

func moduleRoot() string {
	dir := startDir
	for dir != filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			break
		}
		dir = filepath.Dir(dir)
	}
	return dir
}

var table = sync.OnceValues(func() (map[string]row, error) {
	page, err := os.ReadFile(filepath.Join(moduleRoot(), "docs", "limits.md"))
	if err != nil {
		return nil, err
	}
	return parseTable(string(page))
})

var (
	headingPattern = regexp.MustCompile(`^\|(---| What \|| \*\*[^|]+\*\* \| \|)`)
	rowPattern     = regexp.MustCompile(`^\| [^|]+ <!-- ([a-z.-]+)(?: (Test\w+))? --> \| ([^|]+) \| [^|]+ \| [^|]+ \|$`)
	figurePattern  = regexp.MustCompile(`^(?:none|([\d,]+) ?([A-Za-z]*))`)
)

func parseTable(page string) (map[string]row, error) {
	rows := map[string]row{}
	for line := range strings.Lines(page) {
		if line = strings.TrimSpace(line); !strings.HasPrefix(line, "|") || headingPattern.MatchString(line) {
			continue
		}
		cells := rowPattern.FindStringSubmatch(line)
		if cells == nil {
			return nil, fmt.Errorf("a row needs four cells, and an id at the end of the first: %s", line)
		}
		id, test, figure := cells[1], cells[2], figurePattern.FindStringSubmatch(cells[3])
		if _, taken := rows[id]; taken || figure == nil {
			return nil, fmt.Errorf("a row needs an id of its own, and a default that starts with a figure: %s", line)
		}
		number, _ := strconv.ParseInt(strings.ReplaceAll(figure[1], ",", ""), 10, 64) // "none" is 0
		rows[id] = row{number * max(units[strings.TrimSuffix(figure[2], "s")], 1), test}
	}
	return rows, nil
}

// units leaves out the words that only say what is counted.
var units = map[string]int64{
	"KiB": 1 << 10, "MiB": 1 << 20, "GiB": 1 << 30, "million": 1e6, "billion": 1e9, "trillion": 1e12,
	"second": int64(time.Second), "minute": int64(time.Minute), "hour": int64(time.Hour),
}
