package web

import (
	"bytes"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"github.com/airlock/airlock/abi"
)

// A document is a response as text with no secret in it.
type document struct {
	url, text string
	// note warns the reader of something that the text does not show.
	note  string
	route []hop
}

// document turns a status other than success into an error.
func (v *visit) document(answer *response) (*document, error) {
	doc, err := v.convert(answer)
	if answer.status/100 == 2 {
		return doc, err
	}
	code := abi.ToolFailed
	if answer.status == http.StatusNotFound || answer.status == http.StatusGone {
		code = abi.NotFound
	}
	failure := abi.Errorf(code, "%s answered %d %s", answer.url.Host, answer.status, http.StatusText(answer.status))
	if err == nil && doc.text != "" {
		failure.Message += ": " + v.excerpt(doc.text)
	}
	return nil, failure
}

func (v *visit) convert(answer *response) (*document, error) {
	declared := answer.header.Get("Content-Type")
	kind := mediaType(declared)
	if kind == "" || kind == "application/octet-stream" {
		kind = mediaType(http.DetectContentType(answer.body))
	}
	if !textual(kind) && len(answer.body) > 0 {
		return nil, abi.Errorf(abi.Unsupported, "the response is not text: its type is %s", v.excerpt(declared))
	}
	// Decoding and conversion can each join a secret up, or disguise it.
	text, note, err := decode([]byte(v.redactor.Text(string(answer.body))), declared)
	if err != nil {
		return nil, err
	}
	if kind == "text/html" || kind == "application/xhtml+xml" {
		if err := v.charge(len(text)); err != nil {
			return nil, err
		}
		text = htmlToText(text, answer.url)
	}
	if strings.TrimSpace(text) == "" {
		note = "The page has no text. Scripts are not run."
	}
	return &document{v.redactor.Text(answer.url.String()), v.redactor.Text(text), note, answer.route}, nil
}

func mediaType(contentType string) string {
	kind, _, _ := strings.Cut(contentType, ";")
	return strings.ToLower(strings.TrimSpace(kind))
}

var textualSubtypes = []string{
	"json", "jsonl", "ndjson", "xml", "yaml", "toml", "javascript", "ecmascript", "sh", "sql", "graphql", "www-form-urlencoded",
}

func textual(kind string) bool {
	subtype := kind[strings.LastIndexAny(kind, "/+")+1:]
	return strings.HasPrefix(kind, "text/") || slices.Contains(textualSubtypes, strings.TrimPrefix(subtype, "x-"))
}

// decode returns body as UTF-8, with a note if that may have changed it.
func decode(body []byte, contentType string) (text, note string, err error) {
	encoding, name, certain := charset.DetermineEncoding(body, contentType)
	// The guess saw only the start of the body, and falls back on Windows-1252.
	guessed := !certain && name == "windows-1252"
	decoded := body
	if !guessed || !utf8.Valid(body) {
		if decoded, err = encoding.NewDecoder().Bytes(body); err != nil {
			return "", "", abi.Errorf(abi.Unsupported, "the response is not valid %s: %s", name, err)
		}
		if guessed {
			note = "The page is not UTF-8. It was read as Windows-1252, which may be wrong."
		}
	}
	if bytes.IndexByte(decoded, 0) >= 0 || bytes.HasPrefix(decoded, []byte("%PDF-")) {
		return "", "", abi.Errorf(abi.Unsupported, "the response is not text: it looks like %s", http.DetectContentType(body))
	}
	text = strings.ToValidUTF8(strings.TrimPrefix(string(decoded), "\uFEFF"), "\uFFFD")
	if strings.Count(text, "\uFFFD") > bytes.Count(body, []byte("\uFFFD")) {
		note = fmt.Sprintf("Some bytes are not valid %s, and are shown as \uFFFD.", name)
	}
	return text, note, nil
}
