package abi

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// A Size is a number of bytes. As text it may carry a unit, such as "64MiB".
type Size int64

var sizeUnits = map[string]float64{
	"": 1, "b": 1,
	"k": 1 << 10, "kib": 1 << 10, "kb": 1e3,
	"m": 1 << 20, "mib": 1 << 20, "mb": 1e6,
	"g": 1 << 30, "gib": 1 << 30, "gb": 1e9,
	"t": 1 << 40, "tib": 1 << 40, "tb": 1e12,
}

// ParseSize reads a size such as "65536", "64MiB" or "1.5 gb".
func ParseSize(text string) (Size, error) {
	lower := strings.ToLower(strings.TrimSpace(text))
	// A float would round a large number of bytes.
	if bytes, err := strconv.ParseInt(lower, 10, 64); err == nil && bytes >= 0 {
		return Size(bytes), nil
	}
	digits := strings.TrimRight(lower, "bgikmt")
	number, err := strconv.ParseFloat(strings.TrimSpace(digits), 64)
	unit, known := sizeUnits[lower[len(digits):]]
	if bytes := number * unit; err == nil && known && bytes >= 0 && bytes < math.MaxInt64 {
		return Size(bytes), nil
	}
	return 0, fmt.Errorf("%.40q is not a size such as 64MiB", text)
}

// String rounds to one decimal of the largest binary unit that fits. A size just
// above a whole number gets more, so that it never reads like a limit that it has passed.
func (s Size) String() string {
	for i, unit := range []string{"TiB", "GiB", "MiB", "KiB"} {
		if scale := Size(1) << (40 - 10*i); s >= scale {
			exact := float64(s) / float64(scale)
			rounded := math.Round(exact*10) / 10
			for precision := 100.0; rounded < exact && rounded == math.Trunc(rounded) && precision < 1e15; precision *= 10 {
				rounded = math.Round(exact*precision) / precision
			}
			return strconv.FormatFloat(rounded, 'f', -1, 64) + unit
		}
	}
	return strconv.FormatInt(int64(s), 10) + "B"
}

// UnmarshalJSON accepts a number of bytes, or a string with a unit.
func (s *Size) UnmarshalJSON(data []byte) (err error) {
	*s, err = ParseSize(strings.Trim(string(data), `"`))
	return err
}

// duration is always a string in JSON, because a bare number has no unit.
type duration time.Duration

func (d duration) MarshalJSON() ([]byte, error) { return json.Marshal(time.Duration(d).String()) }

func (d *duration) UnmarshalJSON(data []byte) error {
	parsed, err := time.ParseDuration(strings.Trim(string(data), `"`))
	if err != nil {
		return fmt.Errorf(`%.40s is not a duration such as "30s"`, data)
	}
	*d = duration(parsed)
	return nil
}
