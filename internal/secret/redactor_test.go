package secret_test

import (
	"context"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"math/rand/v2"
	"net/url"
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/internal/secret"
)

const key = `sk-9/x+y "é😀"<&>?~Z`

func TestEverySpellingIsReplaced(t *testing.T) {
	quoted, _ := json.Marshal(key)
	encoded := base64.StdEncoding.EncodeToString([]byte(key))
	for name, spelling := range map[string]string{
		"plain":      key,
		"query":      url.QueryEscape(key),
		"path":       url.PathEscape(key),
		"JSON":       string(quoted[1 : len(quoted)-1]),
		"HTML":       html.EscapeString(key),
		"hex":        hex.EncodeToString([]byte(key)),
		"upper hex":  fmt.Sprintf("%X", key),
		"base64":     encoded,
		"base64 URL": base64.RawURLEncoding.EncodeToString([]byte(key)),
		"in a query": url.QueryEscape(encoded),
		"wrapped":    encoded[:10] + "\r\n" + encoded[10:],
		"twice":      key + key,
	} {
		if got := secret.NewRedactor(key).Text("5% a\\n\n" + spelling + " &amp; b"); got != "5% a\\n\n[redacted] &amp; b" {
			t.Errorf("%s: %q", name, got)
		}
	}
}

func TestBase64AtEveryAlignment(t *testing.T) {
	for before := range 6 {
		for after := range 4 {
			encoded := base64.StdEncoding.EncodeToString([]byte("user::"[:before] + key + "tail"[:after]))
			left, right, found := strings.Cut(secret.NewRedactor(key).Text(encoded), "[redacted]")
			if !found || len(left) > (before*8+5)/6 || len(strings.TrimRight(right, "=")) > (after*8+5)/6+1 {
				t.Errorf("%d before, %d after: %q and %q are left", before, after, left, right)
			}
		}
	}
}

func TestAnyMixtureOfEscapes(t *testing.T) {
	random, r := rand.New(rand.NewPCG(1, 2)), secret.NewRedactor(key)
	for range 300 {
		var inJSON, inURL string
		for _, c := range key {
			if c != '"' && random.IntN(2) == 0 {
				inJSON, inURL = inJSON+string(c), inURL+string(c)
				continue
			}
			for _, unit := range utf16.Encode([]rune{c}) {
				inJSON += fmt.Sprintf([]string{`\u%04x`, `\u%04X`}[random.IntN(2)], unit)
			}
			for _, b := range []byte(string(c)) {
				inURL += fmt.Sprintf([]string{"%%%02x", "%%%02X"}[random.IntN(2)], b)
			}
		}
		if got := r.Text("(" + inJSON + "|" + inURL + ")"); got != "([redacted]|[redacted])" {
			t.Fatalf("%s and %s: %s", inJSON, inURL, got)
		}
		got := r.JSON(json.RawMessage(`{"` + inJSON + `": [1e3, "\\", "a` + inJSON + `"]}`))
		if string(got) != `{"[redacted]": [1e3, "\\", "a[redacted]"]}` {
			t.Fatalf("%s: %s", inJSON, got)
		}
	}
}

func TestOverlapsAgreeWithANaiveSearch(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	word := func(size int) string {
		letters := make([]byte, size)
		for i := range letters {
			letters[i] = "xy"[random.IntN(2)]
		}
		return string(letters)
	}
	for range 300 {
		values, text := []string{word(6), word(7), word(9)}, word(120)
		var want strings.Builder
		hiddenUntil := -1
		for i := range len(text) {
			for _, value := range values {
				if strings.HasPrefix(text[i:], value) {
					if i > hiddenUntil {
						want.WriteString("[redacted]")
					}
					hiddenUntil = max(hiddenUntil, i+len(value))
				}
			}
			if i >= hiddenUntil {
				want.WriteByte(text[i])
			}
		}
		if got := secret.NewRedactor(values...).Text(text); got != want.String() {
			t.Fatalf("%q in %s:\n got %s\nwant %s", values, text, got, &want)
		}
	}
}

func TestShortValuesAreWholeWords(t *testing.T) {
	if got := secret.NewRedactor("x", "").Text("x marks six, key=x; 78"); got != "[redacted] marks six, key=[redacted]; 78" {
		t.Error(got)
	}
}

func TestJSONStaysValid(t *testing.T) {
	r := secret.NewRedactor("12345678", `{"a":"b"}`, "n-secret")
	for given, want := range map[string]string{
		`[-12345678.5,true]`: `["-[redacted].5",true]`,
		`[{"a":"b"}]`:        `"[[redacted]]"`,
		`{"cut":"12345678`:   `"{\"cut\":\"[redacted]"`,
		`"\n-secret"`:        `"\"\\[redacted]\""`,
		``:                   ``,
	} {
		if got := r.JSON(json.RawMessage(given)); string(got) != want {
			t.Errorf("%s: got %s, want %s", given, got, want)
		}
	}
}

func TestOutputIsCopied(t *testing.T) {
	output := func(text string) host.Output {
		data := json.RawMessage(`"` + text + `"`)
		return host.Output{
			ToolReply: abi.ToolReply{Text: text, Data: data, Next: data, Truncated: true},
			Sources:   []host.Source{{Name: text, Line: 3, Text: text}},
		}
	}
	given := output("hunter22")
	if got := secret.NewRedactor("hunter22").Output(given); !reflect.DeepEqual(got, output("[redacted]")) {
		t.Errorf("%+v", got)
	}
	if got := secret.NewRedactor(" ").Output(given); !reflect.DeepEqual(got, output("hunter22")) {
		t.Errorf("after a nil Redactor: %+v", got)
	}
}

func TestErrorsKeepTheirCode(t *testing.T) {
	r := secret.NewRedactor("hunter22")
	if err := r.Error(abi.Errorf(abi.Denied, "no hunter22")); !errors.Is(err, abi.Denied) || err.Error() != "denied: no [redacted]" {
		t.Error(err)
	}
	if err := r.Error(errors.New("hunter22")); err.Error() != "[redacted]" {
		t.Error(err)
	}
	if err := r.Error(context.Canceled); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestPartsOfAHeader(t *testing.T) {
	basic := "Basic " + base64.StdEncoding.EncodeToString([]byte("ann:hunter22"))
	r := secret.NewRedactor(append(secret.InHeader(basic), secret.InHeader("Bearer tok-12345")...)...)
	if got := r.Text("ann sent hunter22 and tok-12345"); got != "ann sent [redacted] and [redacted]" {
		t.Error(got)
	}
}
