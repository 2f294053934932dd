package display

import (
	"bufio"
	"fmt"
	"io"
)

// Health is what a check found.
type Health string

// Only Faulty fails the doctor. Missing is for what Airlock can do without.
const (
	Healthy Health = "ok"
	Missing Health = "missing"
	Faulty  Health = "failed"
)

// A Check is one finding of the doctor's.
type Check struct {
	Name   string `json:"name"`
	Status Health `json:"status"`
	Detail string `json:"detail"`
	// Next is what to do about it.
	Next string `json:"next,omitempty"`
}

// Write gives the check a line, and the next step another.
func (c Check) Write(to io.Writer) error {
	w := bufio.NewWriter(to)
	writeLines(w, fmt.Sprintf("%-7s  %-10s  %s", c.Status, c.Name, line(c.Detail)))
	if c.Next != "" {
		writeLines(w, fmt.Sprintf("%21s↳ %s", "", line(c.Next)))
	}
	return w.Flush()
}
