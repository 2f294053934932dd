// Package budget holds the rules on limits that an estimate or a ceiling must share with a run.
package budget

import "github.com/airlock/airlock/abi"

// KeepDivisor says how much a parent keeps back of its tokens and money: one part in so many.
const KeepDivisor = 5

// Complete fills in the limits that are not set. A cost limit takes the place of the default for tokens.
func Complete(set, defaults abi.Limits) abi.Limits {
	if set.Cost != 0 {
		defaults.Tokens = 0
	}
	return set.Or(defaults)
}
