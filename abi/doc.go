// Package abi is the contract between Airlock and its agents: the [Brief] that
// goes in, the [Result] that comes out, and each [Request] in between.
//
// It imports only the standard library and builds for wasip1, so hosts and
// guests share one definition. docs/abi.md describes the same contract for
// other languages.
package abi

// The names that link a guest to the host.
const (
	ImportModule    = "airlock_v1"
	RunExport       = "airlock_run"
	InitExport      = "_initialize"
	MemoryExport    = "memory"
	ManifestSection = "airlock.manifest"
)
