package openai

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestEveryByteAtEveryPlaceInAWordArrivesAsItWasCounted(t *testing.T) {
	for b := range 0x100 {
		for before := range 17 {
			for _, after := range []string{"", "月#]!\u2028\"\\\n"} {
				text := strings.Repeat("a", before) + string([]byte{byte(b)}) + after
				encoded, got := appendText(nil, "", text), ""
				if err := json.Unmarshal(encoded, &got); err != nil || !utf8.Valid(encoded) || got != string([]rune(text)) {
					t.Fatalf("%q was sent as %s (%v)", text, encoded, err)
				}
			}
		}
	}
}
