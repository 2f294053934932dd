package extism

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
	"strings"
)

// The SDK's HTTP and log functions use process-wide settings and cannot be
// replaced, so a module's imports of them are pointed at ownModule.
const (
	sdkModule = "extism:host/env"
	ownModule = "airlock:extism"
)

func isReplaced(name string) bool {
	return name == "http_request" || name == "get_log_level" || strings.HasPrefix(name, "log_")
}

var errMalformed = errors.New("it is not a well-formed WebAssembly module")

// redirectImports changes only names, so no index in the module moves.
func redirectImports(module []byte) ([]byte, error) {
	const header, importSection = "\x00asm\x01\x00\x00\x00", 2
	if !bytes.HasPrefix(module, []byte(header)) {
		return nil, errMalformed
	}
	r := &cursor{rest: module[len(header):]}
	for len(r.rest) > 0 && !r.failed {
		start := len(module) - len(r.rest)
		if id, content := r.number(), r.vector(); id == importSection && !r.failed {
			redirected, err := redirectSection(content)
			return slices.Concat(module[:start], appendVector([]byte{importSection}, redirected), r.rest), err
		}
	}
	if r.failed {
		return nil, errMalformed
	}
	return module, nil
}

func redirectSection(content []byte) ([]byte, error) {
	r := &cursor{rest: content}
	count := r.number()
	out := binary.AppendUvarint(nil, count)
	for ; count > 0 && !r.failed; count-- {
		module, name := r.vector(), r.vector()
		if string(module) == sdkModule && isReplaced(string(name)) {
			module = []byte(ownModule)
		}
		out = append(appendVector(appendVector(out, module), name), r.description()...)
	}
	if r.failed || len(r.rest) > 0 {
		return nil, errMalformed
	}
	return out, nil
}

func appendVector(out, content []byte) []byte {
	return append(binary.AppendUvarint(out, uint64(len(content))), content...)
}

// A cursor reads a module's encoding. After a fault it returns zeros.
type cursor struct {
	rest   []byte
	failed bool
}

func (c *cursor) number() uint64 {
	value, size := binary.Uvarint(c.rest)
	if c.failed = c.failed || size <= 0; c.failed {
		return 0
	}
	c.rest = c.rest[size:]
	return value
}

func (c *cursor) vector() (content []byte) {
	length := c.number()
	if c.failed = c.failed || length > uint64(len(c.rest)); !c.failed {
		content, c.rest = c.rest[:length], c.rest[length:]
	}
	return content
}

// description returns the part of an import that follows its names.
func (c *cursor) description() []byte {
	const function, table, memory, global = 0, 1, 2, 3
	start := c.rest
	switch c.number() {
	case function:
		c.number()
	case table:
		c.number()
		c.skipBounds()
	case memory:
		c.skipBounds()
	case global:
		c.number()
		c.number()
	default:
		c.failed = true
	}
	return start[:len(start)-len(c.rest)]
}

func (c *cursor) skipBounds() {
	hasMaximum := c.number()&1 != 0
	if c.number(); hasMaximum {
		c.number()
	}
}
