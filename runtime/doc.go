// Package runtime runs agents, each in a WebAssembly instance of its own.
//
// Make a [Runtime] with [New], [Runtime.Load] a module once, and [Runtime.Run]
// it as often and as concurrently as you like. An agent gets a brief and
// returns a result. In between it reaches only the tools that its run allows
// and a model that is charged to its budget. An overrun is a result too.
//
// Most programs need only [Options] and [RunOptions]. Briefs, results and
// limits are in the package abi, and models and tools are in host and below it.
//
// # Children
//
// An agent may delegate to those that [Runtime.Register] has named, if its run
// allows "Agent(name)". They spend from its budget, and hold no more than it may
// pass on. [Runtime.Lead] puts a function of your own at the root.
//
// # Records
//
// [Options.Events] hears of each step as it happens. With [Options.Journal], a
// run is also recorded: [Runtime.Replay] repeats it offline, and
// [Runtime.Resume] goes on with it after a crash, a question or an overrun.
//
// # Services
//
// The packages server, mcpserver and cluster serve a runtime to others, or spread
// it over machines. To build your own, see [Resolver], [Launcher] and [Runtime.Check].
//
// # Compatibility
//
// No exported name in this module will go or change, and no interface will gain a
// method: a new ability comes as a further interface, which is optional. Structs may
// gain fields, so name those that you set. Lists of constants may grow.
package runtime
