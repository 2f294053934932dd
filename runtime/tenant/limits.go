package tenant

import (
	"encoding/json"
	"maps"
	"math"
	"slices"

	"github.com/airlock/airlock/abi"
)

// fitLimits refuses a limit above the ceiling's, and takes from it those that are not set.
func fitLimits(ceiling, request abi.Limits) (abi.Limits, error) {
	if math.IsNaN(request.Cost) || math.IsInf(request.Cost, 0) {
		return request, refuse(BadRequest, "the cost limit is not a number of dollars")
	}
	filled := request.Or(ceiling)
	wanted, allowed := byName(filled), byName(filled.Lower(ceiling))
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if string(wanted[name]) != string(allowed[name]) {
			return request, refuse(Denied, "the limit %s of %s is past the tenant's ceiling of %s", name, wanted[name], allowed[name])
		}
	}
	return filled.Lower(ceiling), nil
}

// byName gives limits as a client writes them.
func byName(limits abi.Limits) (named map[string]json.RawMessage) {
	encoded, _ := json.Marshal(limits)
	_ = json.Unmarshal(encoded, &named)
	return named
}
