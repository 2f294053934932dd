package e2e

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/build"
	"github.com/airlock/airlock/host/openai/openaitest"
	"github.com/airlock/airlock/internal/registrytest"
)

func TestFromNothingToAPulledAgent(t *testing.T) {
	optIn(t)
	t.Parallel()
	toolchains := build.Toolchains(t.Context())
	for _, language := range []string{"go", "rust", "ts", "md"} {
		t.Run(language, func(t *testing.T) {
			t.Parallel()
			for _, toolchain := range toolchains {
				if toolchain.Language == language && !toolchain.Present {
					lacks(t, fmt.Errorf("this needs %s: %s", toolchain.Missing, toolchain.Install))
				}
			}
			publishAndPull(t, language)
		})
	}
}

func publishAndPull(t *testing.T, language string) {
	server, airlock := registrytest.Public(t), installed(t)
	reference := "oci://" + server.Host + "/team/ferry:1"
	author, user := newShell(t), newShell(t)
	if language == "md" {
		author = author.with("PATH=")
	}

	author.run(airlock, "new", "ferry", "--lang", language)
	author = author.in("ferry")
	module := author.run(airlock, "build")
	wantIn(t, author.run(airlock, "test"), "ferry: 1 passed, 0 failed.")
	key := author.run(airlock, "keygen")
	author.run(airlock, "sign", module)
	pushed := author.run(airlock, "push", module, reference)

	_, refusal := user.exits(1, airlock, "pull", reference)
	wantIn(t, refusal, key)
	user.run(airlock, "keys", "add", "author", key)
	if pulled := user.run(airlock, "pull", reference); pulled != pushed {
		t.Errorf("pushed %s, and pulled %s", pushed, pulled)
	}
	server.Stop()
	run := []string{"run", reference, "When does the ferry leave?"}
	if language == "md" {
		run = append(run, "--model", "scripted", "--base-url", openaitest.NewServer(t, finish).URL)
	}
	wantIn(t, user.run(airlock, run...), "The ferry leaves at nine.")

	// The user's run of the signed module serves the author as a case.
	user.run(airlock, "export", "last", "-o", filepath.Join(author.dir, "tests", "pulled.airlock"))
	wantIn(t, author.run(airlock, "test", module, "pulled"), "pulled  recorded", "1 passed")
}

func finish(openaitest.Request) openaitest.Response {
	return openaitest.Response{ToolCalls: []abi.ToolCall{{Name: "finish", Arguments: `{"conclusion":"The ferry leaves at nine."}`}}}
}
