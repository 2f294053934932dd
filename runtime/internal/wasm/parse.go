package wasm

import (
	"bytes"
	"slices"

	"github.com/airlock/airlock/abi"
)

// Fixed bounds on a module's parts, well above what compilers emit.
const (
	maxTypes        = 10_000
	maxArity        = 1_000
	maxTypeValues   = 500_000
	maxImports      = 1_000
	maxFuncs        = 200_000
	maxTables       = 100
	maxTableEntries = 500_000
	maxGlobals      = 10_000
	maxExports      = 10_000
	maxSegments     = 100_000
	maxLocals       = 50_000
	maxCustom       = 1_000
	maxPages        = 1 << 16
)

var sectionOrder = []byte{
	sectionType, sectionImport, sectionFunction, sectionTable, sectionMemory, sectionGlobal,
	sectionExport, sectionStart, sectionElement, sectionDataCount, sectionCode, sectionData,
}

// Parse decodes a binary, in memory proportional to its size. Function bodies
// are left for [Module.Check]. Its errors are failures with the reason
// invalid_module.
func Parse(binary []byte) (*Module, error) {
	if err := checkHeader(binary); err != nil {
		return nil, err
	}
	p := parser{Module: &Module{Bare: append(make([]byte, 0, len(binary)), header...)}}
	file := reader{data: binary, pos: len(header)}
	expected := sectionOrder
	for file.left() > 0 {
		start := file.pos
		id, size := file.byte(), file.u32()
		if file.err != nil || int64(size) > int64(file.left()) {
			return nil, abi.Failf(abi.InvalidModule,
				"the file is cut short: it ends after %d bytes, inside the section that starts at byte %d", len(binary), start)
		}
		p.reader = reader{data: file.bytes(size)}
		if id != sectionCustom {
			p.Bare = append(p.Bare, binary[start:file.pos]...)
			expected = p.advance(expected, id)
		}
		if p.section(id); p.left() > 0 {
			p.failf("section %d has %d bytes to spare", id, p.left())
		}
		if p.err != nil {
			return nil, p.err
		}
	}
	if p.bodies != len(p.Funcs)-p.Imported(KindFunc) {
		p.failf("the module's functions have no code: the file may be cut short")
	}
	if p.DataCount != nil && int64(*p.DataCount) != int64(len(p.Data)) {
		p.failf("the module promises %d data segments and has %d: the file may be cut short", *p.DataCount, len(p.Data))
	}
	if p.err != nil {
		return nil, p.err
	}
	return p.Module, nil
}

func checkHeader(binary []byte) error {
	problem := ""
	switch {
	case bytes.HasPrefix(binary, []byte(header)):
		return nil
	case len(binary) == 0:
		problem = "the file is empty"
	case bytes.HasPrefix([]byte(header), binary):
		problem = "the file is cut short: it ends inside the WebAssembly header"
	case bytes.Contains(binary[:min(len(binary), 4096)], []byte("(module")):
		problem = "this is WebAssembly text, not a binary: assemble it with wat2wasm"
	case !bytes.HasPrefix(binary, []byte(header[:4])):
		problem = "this is not a WebAssembly module: it does not start with \\0asm"
	case len(binary) >= len(header) && binary[6] == 1:
		problem = "this is a component, and Airlock does not run the component model: build a core module (wasip1, not wasip2)"
	default:
		problem = "the module's binary format is not WebAssembly version 1"
	}
	return abi.Failf(abi.InvalidModule, "%s", problem)
}

type parser struct {
	*Module
	reader
	bodies       int
	tableEntries int64
	elementItems int
	typeValues   int
}

// advance returns the sections that may still follow id.
func (p *parser) advance(expected []byte, id byte) []byte {
	at := slices.Index(expected, id)
	if id == sectionTag {
		p.unsupported(featureExceptions)
	} else if at < 0 {
		p.failf("section %d is unknown, repeated or out of order", id)
	}
	return expected[at+1:]
}

func (p *parser) section(id byte) {
	switch id {
	case sectionCustom:
		p.custom()
	case sectionType:
		p.each("types", maxTypes, p.funcType)
	case sectionImport:
		p.each("imports", maxImports, p.importEntry)
	case sectionFunction:
		p.each("functions", maxFuncs, p.function)
	case sectionTable:
		p.each("tables", maxTables, p.table)
	case sectionMemory:
		p.each("memories", maxTables, p.memory)
	case sectionGlobal:
		p.each("globals", maxGlobals, p.definedGlobal)
	case sectionExport:
		p.each("exports", maxExports, p.export)
	case sectionStart:
		p.Start = new(p.index("function", len(p.Funcs)))
	case sectionElement:
		p.each("element segments", maxSegments, p.element)
	case sectionDataCount:
		p.DataCount = new(p.u32())
	case sectionCode:
		imported := p.Imported(KindFunc)
		p.each("function bodies", len(p.Funcs)-imported, func() { p.code(&p.Funcs[imported+p.bodies]) })
	case sectionData:
		// A Go guest has nearly the most, and growing the list would be most of the parse.
		p.Data = make([]Data, 0, p.count("data segments", maxSegments))
		for len(p.Data) < cap(p.Data) && p.err == nil {
			p.dataSegment()
		}
	}
}
