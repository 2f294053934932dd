package sdk

import (
	"fmt"
	"slices"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/sdk/internal/claim"
)

// A Conflict is two statements, from two results, that cannot both hold.
type Conflict struct {
	// Results are the places of the two among the arguments of [Conflicts].
	Results    [2]int
	Statements [2]string
}

func (c Conflict) String() string {
	return fmt.Sprintf("%q against %q", c.Statements[0], c.Statements[1])
}

// Conflicts compares the assumptions and conclusions of results, in English or
// Chinese, without a model. It finds statements that are worded alike but for a
// number, a value or a negation, and so misses those that are worded otherwise.
// Failed results are passed over.
func Conflicts(results ...abi.Result) (conflicts []Conflict) {
	type stance struct {
		claim.Claim
		result int
	}
	// stances holds the first to give each value for a subject.
	stances := map[string][]stance{}
	found := map[Conflict]bool{}
	for i, result := range results {
		if result.Failure != nil || result.Status == abi.Failed {
			continue
		}
		for _, own := range claim.In(result.Assumptions, result.Conclusion) {
			earlier := stances[own.Subject]
			if at := slices.IndexFunc(earlier, func(s stance) bool { return own.Contradicts(s.Claim) }); at >= 0 {
				conflict := Conflict{[2]int{earlier[at].result, i}, [2]string{earlier[at].Statement, own.Statement}}
				if !found[conflict] {
					conflicts, found[conflict] = append(conflicts, conflict), true
				}
			}
			if !slices.ContainsFunc(earlier, func(s stance) bool { return s.Value == own.Value }) && len(earlier) < maxStances {
				stances[own.Subject] = append(earlier, stance{own, i})
			}
		}
	}
	return conflicts
}

// maxStances keeps the time linear. Any later value differs from one of these.
const maxStances = 8
