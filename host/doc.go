// Package host defines what a guest may ask for: a [Model] to call, each
// [Tool] to use, and the [Grants] that decide which.
//
// Start with [Func], which turns a Go function into a tool. The packages below
// this one hold ready models and tools, and are linked only when imported.
package host
