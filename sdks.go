// Package airlock holds only the sources that 'airlock new' copies into a
// project. To run agents, begin with the package runtime; to write one, with guests/sdk.
package airlock

import (
	"embed"
	"io/fs"
)

//go:embed LICENSE abi guests/sdk guests/rust/Cargo.toml guests/rust/Cargo.lock guests/rust/rustfmt.toml guests/rust/src
var sdks embed.FS

// SDKs returns the Go and Rust SDKs and the licence, under their paths in this
// module. It is here because a package can embed only what lies below it.
func SDKs() fs.FS { return sdks }
