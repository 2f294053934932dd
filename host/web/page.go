package web

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/internal/runes"
)

// page returns the part of a document that starts at args.Offset.
func (v *visit) page(ctx context.Context, r request, args arguments) (host.Output, error) {
	key := cacheKey{v.call.Tenant, v.call.Run, r.url.String()}
	doc := v.unfinished.get(key)
	if doc == nil || args.Offset == 0 || !v.permitsRoute(doc.route) {
		answer, err := v.fetch(ctx, r)
		if err != nil {
			return host.Output{}, err
		}
		if doc, err = v.document(answer); err != nil {
			return host.Output{}, err
		}
		if len(doc.text) > v.options.PageSize {
			v.unfinished.put(key, doc)
		}
	}
	if args.Offset > len(doc.text) {
		return host.Output{}, abi.Errorf(abi.BadRequest, "offset %d is past the end of the page, at %d", args.Offset, len(doc.text))
	}
	start := runes.Boundary(doc.text, args.Offset)
	// A copy, so that the evidence that is kept does not keep the whole document.
	part := strings.Clone(firstPart(doc.text[start:], v.options.PageSize))

	var output host.Output
	if doc.url != args.URL {
		output.Text = fmt.Sprintf("[This page is %s]\n", doc.url)
	}
	if doc.note != "" {
		output.Text += "[" + doc.note + "]\n"
	}
	output.Text += part
	if part != "" {
		output.Sources = []host.Source{{Name: doc.url, Text: part}}
	}
	if end := start + len(part); end < len(doc.text) {
		output.Truncated = true
		output.Next, _ = json.Marshal(arguments{URL: v.redactor.Text(args.URL), Offset: end}) // These always encode.
		output.Text += fmt.Sprintf("\n[The page is cut at byte %d of %d. To go on, call %s with %s]", end, len(doc.text), toolName, output.Next)
	}
	return output, v.charge(len(output.Text))
}

// permitsRoute reports whether this call could have fetched a cached document.
func (v *visit) permitsRoute(route []hop) bool {
	for _, h := range route {
		if v.permit(http.MethodGet, h.endpoint) != nil {
			return false
		}
		for _, address := range h.addresses {
			if v.permitAddress(http.MethodGet, h.endpoint, address) != nil {
				return false
			}
		}
	}
	return true
}

// firstPart ends at a line's end if one is near, and holds at least a character.
func firstPart(text string, size int) string {
	if len(text) <= size {
		return text
	}
	if end := strings.LastIndexByte(text[:size], '\n') + 1; end > size/2 {
		return text[:end]
	}
	_, first := utf8.DecodeRuneInString(text)
	return text[:max(first, runes.Boundary(text, size))]
}
