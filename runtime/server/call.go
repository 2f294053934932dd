package server

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/internal/jsonshape"
	"github.com/airlock/airlock/runtime/tenant"
)

const (
	// A client has [Options.ClientTimeout] for each piece of a body, in either direction.
	piece = 256 << 10
	// maxListItems bounds a body's lists, in which two bytes can decode to some hundreds.
	maxListItems = 1 << 16
	maxName      = 256
)

// A call is one request, and its context.
type call struct {
	context.Context
	request *http.Request
	writer  http.ResponseWriter
	timeout time.Duration
	route   route
	// status is 0 until the reply has begun.
	status int

	token  string
	tenant tenant.Tenant
	// known says that tenant is that of a valid token.
	known bool
	// run is the one that the path or the query names, which is the tenant's.
	run *standing
	// places are the lanes that it is in.
	places []chan struct{}
}

func (c *call) query(name string) string { return c.request.URL.Query().Get(name) }

func (c *call) deadline() time.Time { return time.Now().Add(c.timeout) }

// body reads all of a request's body.
func (c *call) body(limit int64) ([]byte, error) {
	overLimit := refuse(tooLarge, "the body may have %s", abi.Size(limit))
	if size := c.request.ContentLength; size > limit {
		// A client that is still sending when the connection closes may never see the reply.
		if size <= 2*limit && c.request.Header.Get("Expect") == "" {
			_, _ = io.Copy(io.Discard, c.request.Body)
		}
		return nil, overLimit
	}
	control := http.NewResponseController(c.writer)
	var body bytes.Buffer
	for {
		_ = control.SetReadDeadline(c.deadline())
		_, err := io.CopyN(&body, c.request.Body, piece)
		switch {
		case int64(body.Len()) > limit:
			return nil, overLimit
		case errors.Is(err, io.EOF):
			_ = control.SetReadDeadline(time.Time{})
			return body.Bytes(), nil
		case errors.Is(err, os.ErrDeadlineExceeded):
			return nil, refuse(tooSlow, "the body came too slowly")
		case err != nil:
			return nil, refuse(badRequest, "the body was cut short")
		}
	}
}

func decode(body []byte, target any) error {
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	if !utf8.Valid(body) {
		return refuse(badRequest, "the body is not UTF-8")
	}
	if jsonshape.Of(body).Items > maxListItems {
		return refuse(tooLarge, "the body's lists may have %d items", maxListItems)
	}
	if err := abi.Decode(body, target); err != nil {
		return refuse(badRequest, "%v", err)
	}
	return nil
}

func (c *call) begin(status int, media string) {
	if c.status = status; media != "" {
		c.writer.Header().Set("Content-Type", media)
	}
	c.writer.WriteHeader(status)
}

// send reports whether the client took the data in time.
func (c *call) send(data []byte) bool {
	control := http.NewResponseController(c.writer)
	// Under HTTP/2, a deadline would end a stream that is merely quiet.
	defer control.SetWriteDeadline(time.Time{}) //nolint:errcheck // a writer need not have deadlines
	for part := range slices.Chunk(data, piece) {
		_ = control.SetWriteDeadline(c.deadline())
		if _, err := c.writer.Write(part); err != nil {
			return false
		}
	}
	err := control.Flush()
	return err == nil || errors.Is(err, http.ErrNotSupported)
}

func (c *call) sendWhole(status int, media string, data []byte) {
	c.writer.Header().Set("Content-Length", strconv.Itoa(len(data)))
	c.begin(status, media)
	c.send(data)
}

func (s *Server) reply(c *call, status int, value any) error {
	encoded, err := s.encode(c, value)
	if err == nil {
		c.sendWhole(status, jsonMedia, append(encoded, '\n'))
	}
	return err
}

// encode writes a value as the caller may see it.
func (s *Server) encode(c *call, value any) ([]byte, error) {
	encoded, err := abi.Encode(value)
	if err == nil && c.tenant.Name != "" {
		encoded = s.concealed.JSON(encoded)
	}
	return encoded, err
}

// number reads a count, and gives fallback for an empty text.
func number(name, text string, fallback int) (int, error) {
	if text == "" {
		return fallback, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 0 {
		return 0, refuse(badRequest, "%s must be a whole number from 0, but is %.40q", name, text)
	}
	return n, nil
}

// isName reports whether a text is fit for a key in any store.
func isName(text string) bool {
	return len(text) <= maxName && utf8.ValidString(text) && !strings.ContainsFunc(text, unicode.IsControl)
}

func checkName(what, text string) error {
	if !isName(text) {
		return refuse(badRequest, "%s may have %d bytes of text, and no control character", what, maxName)
	}
	return nil
}

// list keeps an empty list from being written as null.
func list[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}
