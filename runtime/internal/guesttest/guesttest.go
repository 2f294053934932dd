// Package guesttest supplies real guests to the runtime's tests.
package guesttest

import (
	"context"
	"embed"
	"encoding/hex"
	"encoding/json"
	"io/fs"
	"path"
	"strings"
	"sync"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/build"
)

var buildPuppet = sync.OnceValues(func() ([]byte, error) {
	return build.Go(context.Background(), "github.com/airlock/airlock/runtime/internal/guesttest/puppet")
})

// Puppet builds the Go guest that follows a [Script].
func Puppet(t testing.TB) []byte {
	t.Helper()
	module, err := buildPuppet()
	if err != nil {
		t.Fatal(err)
	}
	return module
}

// Script returns a brief for the puppet. A string is one of its actions, or else
// the very bytes of a request. Any other step is sent as JSON.
func Script(steps ...any) abi.Brief {
	input, err := json.Marshal(append([]any{}, steps...))
	if err != nil {
		panic(err)
	}
	return abi.Brief{Goal: "follow the script", Input: input}
}

// Reply decodes the reply to one step of a puppet that finished.
func Reply[T any](t testing.TB, result abi.Result, step int) (value T, refusal *abi.Error) {
	t.Helper()
	var replies []json.RawMessage
	if err := json.Unmarshal(result.Output, &replies); err != nil || step >= len(replies) {
		t.Fatalf("the puppet has no reply to step %d: status %s, failure %v", step, result.Status, result.Failure)
	}
	var reply abi.Reply[T]
	if err := json.Unmarshal(replies[step], &reply); err != nil {
		t.Fatalf("step %d: %v", step, err)
	}
	if reply.OK != nil {
		value = *reply.OK
	}
	return value, reply.Error
}

// The binaries are committed so that tests need no assembler.
//
//go:generate sh -c "for text in */*.wat; do wat2wasm $DOLLAR{text} -o $DOLLAR{text%.wat}.wasm || exit; done"
//go:embed overruns modules
var files embed.FS

// An Overrun is a module that must fail for one of the reasons.
type Overrun struct {
	Name    string
	Module  []byte
	Reasons []string
}

// Overruns returns the modules of the folder overruns. The first line of each
// source lists its reasons.
func Overruns(t testing.TB) (overruns []Overrun) {
	t.Helper()
	sources, _ := fs.Glob(files, "overruns/*.[wh][ae][tx]")
	for _, source := range sources {
		text := string(read(t, source))
		first, _, _ := strings.Cut(text, "\n")
		name := strings.TrimSuffix(source, path.Ext(source))
		overrun := Overrun{Name: path.Base(name), Reasons: strings.Fields(strings.TrimPrefix(first, ";; expect:"))}
		if path.Ext(source) == ".hex" {
			overrun.Module = fromHex(t, text)
		} else {
			overrun.Module = read(t, name+".wasm")
		}
		overruns = append(overruns, overrun)
	}
	return overruns
}

// Module returns an assembled module, such as "modules/echo" or "overruns/spin".
func Module(t testing.TB, name string) []byte {
	t.Helper()
	return read(t, name+".wasm")
}

func read(t testing.TB, name string) []byte {
	t.Helper()
	data, err := files.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func fromHex(t testing.TB, text string) []byte {
	t.Helper()
	var digits strings.Builder
	for line := range strings.Lines(text) {
		code, _, _ := strings.Cut(line, ";;")
		digits.WriteString(strings.Join(strings.Fields(code), ""))
	}
	module, err := hex.DecodeString(digits.String())
	if err != nil {
		t.Fatal(err)
	}
	return module
}
