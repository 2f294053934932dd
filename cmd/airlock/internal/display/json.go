package display

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/airlock/airlock/abi"
)

// JSON writes an outcome: the result's own fields, and then those of any changes.
func JSON(w io.Writer, o Outcome) error {
	whole := struct {
		abi.Result
		Changed []string `json:"changed,omitempty"`
		Patch   *string  `json:"patch,omitempty"`
		// A JSON string cannot hold the patch of a file that is not UTF-8.
		PatchBase64 []byte `json:"patch_base64,omitempty"`
	}{Result: o.Result, Changed: o.Changed}
	if !utf8.Valid(o.Patch) {
		whole.PatchBase64 = o.Patch
	} else if o.Proposed && !o.PatchHoldsSecret {
		whole.Patch = new(string(o.Patch))
	}
	return WriteJSON(w, whole)
}

// WriteJSON writes a value as indented JSON that is safe to show on a terminal.
func WriteJSON(w io.Writer, value any) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := w.Write(SafeJSON(encoded.Bytes()))
	return err
}

// SafeJSON escapes what JSON lets stand, and a terminal would obey.
func SafeJSON(encoded []byte) []byte {
	safe := make([]byte, 0, len(encoded)+1)
	for _, r := range string(encoded) {
		if r != '\n' && isActive(r) || r == '#' && inCI {
			safe = fmt.Appendf(safe, `\u%04x`, r)
		} else {
			safe = utf8.AppendRune(safe, r)
		}
	}
	return safe
}
