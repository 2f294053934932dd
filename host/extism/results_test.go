package extism_test

import (
	"testing"

	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/extism"
)

// Each plugin passes 1<<61 to an import of the type (i64) -> i32, gets 0, and loads
// from there on both sides of a join. Bits left from the argument would end the process.
func TestAnImportsResultIsAnAddressOfThePlugins(t *testing.T) {
	const (
		head     = "\x00asm\x01\x00\x00\x00\x01\x0a\x02\x60\x01\x7e\x01\x7f\x60\x00\x01\x7f"
		argument = "\x42\x80\x80\x80\x80\x80\x80\x80\x80\x20"
		load     = "\x28\x00\x00"
		join     = "\x02\x40\x20\x00\x0d\x00\x0b"
	)
	importing := func(module, name string) string {
		return head + "\x02" + sized("\x01"+sized(module)+sized(name)+"\x00\x00") +
			"\x03" + sized("\x01\x01") + "\x05" + sized("\x01\x00\x01") + "\x07" + sized("\x01"+sized("run")+"\x00\x01") +
			"\x0a" + sized("\x01"+sized("\x01\x01\x7f"+argument+"\x10\x00\x22\x00"+load+"\x1a"+join+"\x20\x00"+load+"\x0b"))
	}
	dir := t.TempDir()
	save(t, dir, "library.wasm", head+"\x03"+sized("\x01\x00")+"\x07"+sized("\x01"+sized("zero")+"\x00\x00")+
		"\x0a"+sized("\x01"+sized("\x00\x41\x00\x0b"))+"\x00"+sized(sized("name")+"\x01"+sized("\x01\x00"+sized("zero"))))
	save(t, dir, "main.wasm", importing("library", "zero"))

	for _, manifest := range []string{
		save(t, dir, "block.wasm", importing("extism:host/env", "load_u8")),
		save(t, dir, "input.wasm", importing("extism:host/env", "input_load_u8")),
		save(t, dir, "linked.json", `{"wasm": [{"name": "library", "path": "library.wasm"}, {"name": "main", "path": "main.wasm"}]}`),
	} {
		tool, err := extism.Open(t.Context(), extism.Options{Name: "plugin", Manifest: manifest})
		check(t, err)
		if _, err := tool.Call(t.Context(), host.Call{Args: []byte(`{"input": ""}`)}); err != nil {
			t.Errorf("%s: %v", manifest, err)
		}
		check(t, tool.Close())
	}
}
