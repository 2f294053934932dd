// Package growth holds the benchmark that does each of Airlock's jobs at a usual
// size and at ten times it. docs/performance.md describes it.
package growth
