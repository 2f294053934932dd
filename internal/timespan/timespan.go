// Package timespan reads spans of time that may be given in days or weeks.
package timespan

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

// Parse reads a span of time above zero, such as "12h", "30d" or "2w".
func Parse(text string) (time.Duration, error) {
	lower := strings.ToLower(strings.TrimSpace(text))
	age, _ := time.ParseDuration(lower)
	for suffix, unit := range map[string]float64{"d": float64(day), "w": float64(7 * day)} {
		number, hasUnit := strings.CutSuffix(lower, suffix)
		if count, err := strconv.ParseFloat(number, 64); hasUnit && err == nil && 0 < count && count*unit < math.MaxInt64 {
			age = time.Duration(count * unit)
		}
	}
	if age <= 0 {
		return 0, fmt.Errorf("%.40q is not a span of time such as 12h or 30d", text)
	}
	return age, nil
}
