package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"runtime/debug"
	"strings"
	"time"
)

// A scale reads this process's proportional set size, in bytes. After an error, its readings are void.
type scale struct {
	peak float64
	err  error
}

func (s *scale) read() float64 {
	size, err := proportionalSetSize()
	if err != nil {
		s.err = err
	}
	s.peak = max(s.peak, size)
	return size
}

// settle returns the size without garbage, once a pause has changed it by under 0.5%.
func (s *scale) settle(pause time.Duration) float64 {
	last := s.read()
	for range 100 {
		time.Sleep(pause)
		s.read()
		debug.FreeOSMemory()
		debug.FreeOSMemory() // for what finalizers and pools held on to
		size := s.read()
		if math.Abs(size-last) <= size/200 {
			return size
		}
		last = size
	}
	s.err = errors.New("the process's size never settled")
	return last
}

// proportionalSetSize is in bytes. The resident size would count a shared page again for each instance.
func proportionalSetSize() (float64, error) {
	text, err := os.ReadFile("/proc/self/smaps_rollup")
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(text), "\nPss:")
	var kib float64
	_, err = fmt.Sscan(rest, &kib)
	return kib * 1024, err
}
