package prose

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestSplit(t *testing.T) {
	// A ¦ marks where a sentence starts or ends. Every second piece is one.
	for name, marked := range map[string]string{
		"stops":         "¦It rained.¦ ¦Did it?¦ ¦Yes!¦ ¦\"Go home.\"¦ ¦We went.[3]¦ ¦\"Why?\" she asked.¦",
		"abbreviations": "¦Dr. Imre met Mrs. Oduya, e.g. The Chair, at St. Ives on Jan. 5 in room No. 4.¦ ¦I said no.¦ ¦Fine.¦",
		"initials":      "¦J. R. A. Moss left the U.S. Navy for Acme Inc. in Ohio.¦ ¦He loved the U.K.¦ ¦The end.¦",
		"numbers":       "¦It costs 3.50 in v1.2.3 (see main.go or example.com).¦ ¦It rose by 4.¦ ¦Prices fell.¦",
		"possessive":    "¦The boat was Ada's.¦ ¦Nobody minded.¦",
		"lower case":    "¦the build failed.¦ ¦nobody knows why.¦",
		"wrapped":       "¦The canal was opened by the mayor of\r\nBergen, who dug it in the summer of\r\n1911.¦ ¦It froze.¦",
		"heading":       "## ¦Tides¦\n¦They turn twice a day¦\n\n¦Title¦\n=====\n¦Body text.¦",
		"lists":         "¦Bring these:¦\n- ¦a rope that is long enough for the\n  whole cliff¦\n* [x] ¦boots¦\n12. ¦A map.¦ ¦Fold it.¦",
		"quotation":     "> ¦Keep the gate shut at all times.¦\n> ¦Sheep escape.¦",
		"table":         "¦| Port | Depth |¦\n|---|---|\n¦| Oban | 9 m |¦",
		"code":          "```sh\n¦# not a heading¦\n¦make all¦\n```\n¦Done.¦",
		"log":           "¦2031-01-02 12:00:01 started the pump¦\n¦2031-01-02 12:00:09 stopped the pump¦",
		"Chinese":       "¦他说：“水深3.5米。”¦¦真的吗？¦¦真的!¦¦这座桥是当地的工匠们在很久以前\n修建的。¦",
		"Japanese":      "¦橋は１．５キロです．¦¦「長いですね。」¦¦はい！¦",
	} {
		var got, want []string
		for i, piece := range strings.Split(marked, "¦") {
			if i%2 == 1 {
				want = append(want, piece)
			}
		}
		for _, s := range Split(t.Context(), strings.ReplaceAll(marked, "¦", "")) {
			got = append(got, s.Text)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s:\n got %q\nwant %q", name, got, want)
		}
	}
}

func TestTextWithoutStopsIsCutAndKept(t *testing.T) {
	for _, unit := range []string{"word ", "x", "桥", "一条河，"} {
		text := strings.Repeat(unit, 2*maxSentence)
		var kept strings.Builder
		for _, s := range Split(t.Context(), text) {
			if len(s.Text) > maxSentence || !utf8.ValidString(s.Text) {
				t.Errorf("%q: a sentence of %d bytes, valid: %v", unit, len(s.Text), utf8.ValidString(s.Text))
			}
			kept.WriteString(s.Text)
		}
		if strings.ReplaceAll(kept.String(), " ", "") != strings.ReplaceAll(text, " ", "") {
			t.Errorf("%q: text was lost", unit)
		}
	}
}
