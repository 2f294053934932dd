package wasm

import (
	"fmt"
	"unicode/utf8"

	"github.com/airlock/airlock/abi"
)

// reader decodes values from a binary. After the first fault it returns zeros
// and is at its end, so callers check err once, not after every value.
type reader struct {
	data []byte
	pos  int
	err  error
}

func (r *reader) failf(format string, args ...any) {
	if r.err == nil {
		r.err = abi.Failf(abi.InvalidModule, "%s", fmt.Sprintf(format, args...))
	}
	r.pos = len(r.data)
}

func (r *reader) unsupported(feature string) {
	r.failf("the module uses %s, which Airlock does not run: build it for plain WebAssembly 2.0", feature)
}

func (r *reader) left() int { return len(r.data) - r.pos }

func (r *reader) byte() byte {
	if r.pos >= len(r.data) {
		r.failf("a section or function ends too early")
		return 0
	}
	r.pos++
	return r.data[r.pos-1]
}

// peek returns the next byte, or 0 at the end.
func (r *reader) peek() byte {
	if r.left() == 0 {
		return 0
	}
	return r.data[r.pos]
}

func (r *reader) bytes(n uint32) []byte {
	if int64(n) > int64(r.left()) {
		r.failf("%d bytes are promised where %d remain", n, r.left())
		return nil
	}
	start := r.pos
	r.pos += int(n)
	return r.data[start:r.pos:r.pos]
}

func (r *reader) u32() uint32 {
	var value uint32
	for shift := 0; ; shift += 7 {
		b := r.byte()
		if shift == 28 && b > 0x0f {
			r.failf("an integer is too long")
			return 0
		}
		value |= uint32(b&0x7f) << shift
		if b < 0x80 {
			return value
		}
	}
}

func (r *reader) signed(bits int) int64 {
	var value int64
	for shift := 0; shift < bits; shift += 7 {
		b := r.byte()
		value |= int64(b&0x7f) << shift
		if b >= 0x80 {
			continue
		}
		if used := bits - shift; used < 7 {
			if spare := b >> (used - 1); spare != 0 && spare != 0x7f>>(used-1) {
				break
			}
		}
		unused := max(64-shift-7, 0)
		return value << unused >> unused
	}
	r.failf("an integer is too long")
	return 0
}

// count reads the length of a list. Every entry takes at least a byte, so a
// count is checked against the bytes present before anything is allocated.
func (r *reader) count(what string, limit int) int {
	n := int64(r.u32())
	switch {
	case n > int64(r.left()):
		r.failf("the module claims %d %s in %d bytes", n, what, r.left())
	case n > int64(limit):
		r.failf("the module has too many %s: %d where there is room for %d", what, n, limit)
	default:
		return int(n)
	}
	return 0
}

// each reads a list, and stops at the first fault.
func (r *reader) each(what string, limit int, read func()) {
	for n := r.count(what, limit); n > 0 && r.err == nil; n-- {
		read()
	}
}

func (r *reader) index(what string, count int) uint32 {
	index := r.u32()
	r.within(what, index, count)
	return index
}

func (r *reader) within(what string, index uint32, count int) bool {
	if int64(index) >= int64(count) {
		r.failf("%s %d does not exist", what, index)
	}
	return r.err == nil
}

func (r *reader) name() string {
	name := r.bytes(r.u32())
	if !utf8.Valid(name) {
		r.failf("a name is not valid UTF-8")
	}
	return string(name)
}

func (r *reader) valueType() byte {
	t := r.byte()
	switch {
	case t >= V128 && t <= I32, t == FuncRef, t == ExternRef:
	case t == 0x69 || t == 0x74:
		r.unsupported(featureExceptions)
	case t >= 0x63 && t <= 0x73:
		r.unsupported(featureGC)
	default:
		r.failf("0x%02x is not a value type", t)
	}
	return t
}

func (r *reader) refType() byte {
	t := r.valueType()
	if t != FuncRef && t != ExternRef {
		r.failf("0x%02x is not a reference type", t)
	}
	return t
}

const (
	featureExceptions        = "exception handling"
	featureExtendedConstants = "extended constant expressions"
	featureGC                = "garbage collection (Wasm GC) or typed references"
	featureMemory64          = "64-bit memory (memory64)"
	featureMultiMemory       = "several memories (multi-memory)"
	featureThreads           = "threads or shared memory"
)
