// Package lineage says how the instances of a run are related. Each has a path:
// "0" for the root, and "0.2" for its second child.
package lineage

import (
	"strconv"
	"strings"

	"github.com/airlock/airlock/abi"
)

// Root is the path of a run's first instance.
const Root = "0"

// ErrOrphaned is why a child is cancelled when its parent ends.
var ErrOrphaned = abi.Failf(abi.Cancelled, "its parent ended first")

// Parent returns the path above, which for the root is empty.
func Parent(path string) string { return path[:max(strings.LastIndexByte(path, '.'), 0)] }

// Child returns the path of the child that a parent knows by a handle.
func Child(parent string, handle int) string { return parent + "." + strconv.Itoa(handle) }

// Depth counts the generations above a path.
func Depth(path string) int { return strings.Count(path, ".") }
