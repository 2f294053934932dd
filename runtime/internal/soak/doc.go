// Package soak holds a long mix of good and bad runs, after which the process must hold
// what it held before. docs/load.md describes it.
package soak
