// Package budget holds the rules on limits that an estimate, a ceiling or a plugin must share with a run.
package budget

import "github.com/airlock/airlock/abi"

// KeepDivisor says how much a parent keeps back of its tokens and money: one part in so many.
const KeepDivisor = 5

// MaxMemory keeps every address under 2^31. On amd64, wazero 1.12 can take a higher
// constant address as negative after it has checked it, and so reach the host's memory.
const MaxMemory = 2 << 30

// Complete fills in the limits that are not set. A cost limit takes the place of the default for tokens.
func Complete(set, defaults abi.Limits) abi.Limits {
	if set.Cost != 0 {
		defaults.Tokens = 0
	}
	return set.Or(defaults)
}
