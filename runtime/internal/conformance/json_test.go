package conformance

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/airlock/airlock/runtime/internal/engine"
)

// compareParsers holds the AssemblyScript template's JSON to encoding/json, on
// damaged texts such as a model writes.
func compareParsers(t *testing.T, module *engine.Module) {
	const sound = ` {"a": [0, -1.5e+3, 20E-1, true, false, null], "é\n": {"": "x\"\\"}, "c": [[], {}]} `
	random, marks := rand.New(rand.NewPCG(1, 2)), []rune(`{}[]",:01-+.eE tn`+"\t")
	texts := []string{sound, "", "-", "01", "1.", "nul", `"`, `"\`, `"\u12"`, `"\x"`, "[1,]", `{"a"}`, "1 2"}
	for range 500 {
		text := []rune(sound)
		at := random.IntN(len(text))
		texts = append(texts, string(slices.Replace(text, at, at+random.IntN(2), slices.Repeat([]rune{marks[random.IntN(len(marks))]}, random.IntN(2))...)))
	}
	for _, text := range texts {
		var compact bytes.Buffer
		_ = json.Compact(&compact, []byte(text)) // It writes nothing for what is not JSON.
		goal, _ := json.Marshal(text)
		want, _ := json.Marshal(compact.String())
		err := play(t, module,
			exchange{`{"op": "brief"}`, `{"ok": {"entry": "reparse", "brief": {"goal": ` + string(goal) + `}}}`},
			exchange{request: `{"op": "finish", "result": {"conclusion": ` + string(want) + `}}`})
		if err != nil {
			t.Errorf("%q: %v", text, err)
		}
	}
}
