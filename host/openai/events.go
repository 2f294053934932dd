package openai

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
)

const (
	maxEventBytes = 8 << 20
	maxDrainBytes = 4 << 10
	// readBytes is small because each waiting call has it, and the connection buffers already.
	readBytes = 512
)

var errEventTooLong = errors.New("event too long")

// A malformedError is a response that does not follow the protocol.
type malformedError struct{ problem, sample string }

func (e *malformedError) Error() string { return e.problem }

// An eventReader turns any server's answer into the one form that go-openai
// reads without loss: a line "data: JSON" for each event, and nothing else.
type eventReader struct {
	io.Closer
	source *bufio.Reader
	output bytes.Buffer
	// streaming says that a line of an event stream has been seen.
	streaming bool
	// done says that the server marked the end.
	done bool
}

func newEventReader(body io.ReadCloser, maxBytes int64) *eventReader {
	return &eventReader{Closer: body, source: bufio.NewReaderSize(http.MaxBytesReader(nil, body, maxBytes), readBytes)}
}

func (r *eventReader) Read(p []byte) (int, error) {
	if r.output.Len() == 0 {
		event, err := r.next()
		if err != nil {
			return 0, err
		}
		r.output.WriteString("data: ")
		// go-openai takes over, and may lose, an event that starts with {"error".
		if rest, ok := bytes.CutPrefix(event, []byte("{")); ok {
			r.output.WriteString("{ ")
			event = rest
		}
		r.output.Write(bytes.ReplaceAll(event, []byte("\n"), []byte(" ")))
		r.output.WriteByte('\n')
	}
	return r.output.Read(p)
}

// next returns the JSON of the next event.
func (r *eventReader) next() ([]byte, error) {
	var data []byte
	for !r.done {
		line, err := r.readLine()
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimSpace(value)
		switch name := string(field); {
		case len(line) == 0 && len(data) > 0 && err == nil:
			return validEvent(data)
		case len(line) == 0:
		case name == "data" && string(value) == "[DONE]" && len(data) == 0:
			r.done = true
		case name == "data":
			r.streaming = true
			// Not every server leaves a blank line after an event.
			if len(data) == 0 && json.Valid(value) {
				return value, nil
			}
			if data = append(data, value...); len(data) > maxEventBytes {
				return nil, errEventTooLong
			}
		case name == "error", r.streaming && line[0] == '{':
			// llama.cpp and Ollama write errors outside a data field.
			return nil, parseComplaint(bytes.TrimPrefix(line, []byte("error:")))
		case name == "", name == "event", name == "id", name == "retry":
			r.streaming = true
		case !r.streaming:
			return r.readDocument(line, err)
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, io.EOF
}

// readLine returns a trimmed line. The last one comes with the error that ended it.
func (r *eventReader) readLine() ([]byte, error) {
	var line []byte
	for {
		part, err := r.source.ReadSlice('\n')
		if line = append(line, part...); len(line) > maxEventBytes {
			return nil, errEventTooLong
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF"))), err
		}
	}
}

// readDocument reads a body that is not a stream as a single event, given its
// first line and the error that ended that line.
func (r *eventReader) readDocument(document []byte, err error) ([]byte, error) {
	if err == nil {
		var rest []byte
		rest, err = io.ReadAll(io.LimitReader(r.source, maxEventBytes))
		document = append(append(document, '\n'), rest...)
	}
	switch {
	case len(document) > maxEventBytes:
		return nil, errEventTooLong
	case json.Valid(document):
		r.done = true
		return document, nil
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case document[0] == '{' && errors.Is(json.NewDecoder(bytes.NewReader(document)).Decode(&struct{}{}), io.ErrUnexpectedEOF):
		return nil, io.ErrUnexpectedEOF
	}
	return nil, &malformedError{"answered with no chat completion", describeBody(document)}
}

func validEvent(data []byte) ([]byte, error) {
	if !json.Valid(data) {
		return nil, &malformedError{"sent an event that is not JSON", string(data)}
	}
	return data, nil
}

// isBreak tells a stream that stopped coming from one that was read no further.
func isBreak(err error) bool {
	_, malformed := errors.AsType[*malformedError](err)
	_, oversized := errors.AsType[*http.MaxBytesError](err)
	return !malformed && !oversized && !isComplaint(err) && !errors.Is(err, errEventTooLong)
}

// drain reads to the end of the body, so that the connection can be used again.
func (r *eventReader) drain() {
	_, _ = r.source.Discard(maxDrainBytes)
}
