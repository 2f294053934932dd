// Package internal holds the source of the packages that check and meter a
// module. Its hash is their version in the cache, which nobody has to raise.
package internal

import "embed"

// Rewriter is here because a package can embed nothing beside or above itself.
//
//go:embed wasm/*.go meter/*.go
var Rewriter embed.FS
