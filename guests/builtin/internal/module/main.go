// Module is the guest that holds the built-in agents.
package main

import (
	"github.com/airlock/airlock/guests/builtin/internal/loop"
	"github.com/airlock/airlock/guests/builtin/internal/research"
	"github.com/airlock/airlock/guests/builtin/internal/summarizer"
	"github.com/airlock/airlock/guests/internal/loopconfig"
	"github.com/airlock/airlock/guests/sdk"
)

func init() {
	sdk.Handle(research.Research)
	sdk.HandleEntry("reader", research.Reader)
	sdk.HandleEntry("summarizer", summarizer.Run)
	sdk.HandleEntry(loopconfig.Entry, loop.Run)
	sdk.HandleEntry(loop.Orchestrator, loop.Orchestrate)
}

func main() {}
