package openai

import (
	"net/http"
	"strconv"
	"time"
)

// maxRetryAfter only prevents overflow. The runtime decides what is worth waiting for.
const maxRetryAfter = 365 * 24 * time.Hour

// retryAfter returns the wait that a server asks for, or 0.
func retryAfter(header http.Header) time.Duration {
	if wait, ok := parseWait(header.Get("Retry-After-Ms"), time.Millisecond); ok {
		return wait
	}
	if wait, ok := parseWait(header.Get("Retry-After"), time.Second); ok {
		return wait
	}
	until, err := http.ParseTime(header.Get("Retry-After"))
	if err != nil {
		return 0
	}
	// The server's clock may differ from ours.
	now, err := http.ParseTime(header.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return min(max(until.Sub(now), 0), maxRetryAfter)
}

func parseWait(text string, unit time.Duration) (time.Duration, bool) {
	if count, err := strconv.ParseFloat(text, 64); err == nil && count >= 0 {
		return time.Duration(min(count*float64(unit), float64(maxRetryAfter))), true
	}
	return 0, false
}
