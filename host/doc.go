// Package host defines what a guest may ask for: a [Model] to call, each
// [Tool] to use, and the [Grants] that decide which.
//
// Start with [Func], which turns a Go function into a tool. Put it in the
// runtime's Options.Tools, and name it in the Allow of each run that may use it.
//
// Implement [Tool] yourself for one whose grants have patterns, as in
// "Read(docs/**)". Set [ToolSpec.Scoped], and check each action against
// [Call.Scope]. Return what the agent was shown as [Output.Sources], and its
// quotations can be verified. A tool may also be a [Recaller] or a [Versioner].
//
// Implement [Model] for a server that does not speak OpenAI's API. It makes one
// attempt for each call: budgets, retries and the journal are the runtime's.
//
// The packages below this one are linked only when imported:
//
//   - openai and offline are models.
//   - workspace, shell, web and memory are the built-in tools.
//   - mcp and extism make tools of servers and plugins that you trust.
package host
