package wasm

func (p *parser) custom() {
	if len(p.Custom) == maxCustom {
		p.failf("the module has more than %d custom sections", maxCustom)
	}
	name := p.name()
	p.Custom = append(p.Custom, Custom{name, p.bytes(uint32(p.left()))})
}

func (p *parser) funcType() {
	switch form := p.byte(); form {
	case 0x60:
		p.Types = append(p.Types, FuncType{p.valueTypes("parameters"), p.valueTypes("results")})
	case 0x4e, 0x4f, 0x50, 0x5e, 0x5f:
		p.unsupported(featureGC)
	default:
		p.failf("0x%02x does not start a function type", form)
	}
}

func (p *parser) valueTypes(what string) (types []byte) {
	p.each(what, maxArity, func() { types = append(types, p.valueType()) })
	if p.typeValues += len(types); p.typeValues > maxTypeValues {
		p.failf("the module's types have more than %d parameters and results in all", maxTypeValues)
	}
	return types
}

func (p *parser) importEntry() {
	entry := Import{Module: p.name(), Name: p.name(), Kind: p.byte()}
	entry.Index = uint32(p.spaceSize(entry.Kind))
	switch entry.Kind {
	case KindFunc:
		p.function()
	case KindTable:
		p.table()
	case KindMemory:
		p.memory()
	case KindGlobal:
		p.Globals = append(p.Globals, p.globalType())
	}
	p.Imports = append(p.Imports, entry)
}

func (p *parser) export() {
	entry := Export{Name: p.name(), Kind: p.byte()}
	entry.Index = p.index("exported item", p.spaceSize(entry.Kind))
	p.Exports = append(p.Exports, entry)
}

func (p *parser) spaceSize(kind byte) int {
	sizes := [...]int{len(p.Funcs), len(p.Tables), len(p.Memories), len(p.Globals)}
	switch {
	case int(kind) < len(sizes):
		return sizes[kind]
	case int(kind) == len(sizes):
		p.unsupported(featureExceptions)
	default:
		p.failf("0x%02x is not a kind of import or export", kind)
	}
	return 0
}

func (p *parser) function() {
	p.Funcs = append(p.Funcs, Func{Type: p.index("type", len(p.Types))})
}

func (p *parser) table() {
	const initialValueFollows = 0x40
	if p.peek() == initialValueFollows {
		p.unsupported(featureGC)
	}
	if len(p.Tables) == maxTables {
		p.failf("the module has too many tables: the most is %d", maxTables)
	}
	table := Table{p.refType(), p.bounds()}
	if p.tableEntries += int64(table.Min); p.tableEntries > maxTableEntries {
		p.failf("the module's tables start with %d entries, and the most is %d", p.tableEntries, maxTableEntries)
	}
	p.Tables = append(p.Tables, table)
}

func (p *parser) memory() {
	bounds := p.bounds()
	if len(p.Memories) > 0 {
		p.unsupported(featureMultiMemory)
	} else if max(bounds.Min, bounds.Max) > maxPages {
		p.failf("the module's memory is larger than 4GiB")
	}
	p.Memories = append(p.Memories, bounds)
}

func (p *parser) bounds() Bounds {
	switch flags := p.byte(); flags {
	case 0:
		return Bounds{Min: p.u32()}
	case 1:
		return Bounds{Min: p.u32(), Max: p.u32(), HasMax: true}
	case 2, 3:
		p.unsupported(featureThreads)
	case 4, 5, 6, 7:
		p.unsupported(featureMemory64)
	default:
		p.failf("0x%02x does not start the limits of a table or memory", flags)
	}
	return Bounds{}
}

// definedGlobal adds a global after reading its initial value, which so cannot name it.
func (p *parser) definedGlobal() {
	global := p.globalType()
	global.Init = p.constant()
	p.Globals = append(p.Globals, global)
}

func (p *parser) globalType() Global {
	valueType, mutability := p.valueType(), p.byte()
	if mutability > 1 {
		p.failf("a global is neither constant nor mutable")
	}
	return Global{Type: valueType, Mutable: mutability == 1}
}

// constant reads a constant expression, which in WebAssembly 2.0 is one instruction.
func (p *parser) constant() Instr {
	instr := p.instr()
	switch instr.Op {
	case OpI32Const, OpI64Const, opF32Const, opF64Const, opV128Const, opRefNull:
	case OpRefFunc:
		p.within("function", instr.Index, len(p.Funcs))
	case OpGlobalGet:
		p.constantGlobal(instr.Index)
	default:
		p.failf("an initial value is not a constant")
	}
	if p.byte() != byte(OpEnd) {
		p.unsupported(featureExtendedConstants)
	}
	return instr
}

func (p *parser) constantGlobal(index uint32) {
	switch {
	case !p.within("global", index, len(p.Globals)):
	case p.Globals[index].Mutable:
		// wazero lets this pass.
		p.failf("an initial value reads global %d, which is mutable", index)
	case p.Globals[index].Init.Raw != nil:
		p.unsupported(featureExtendedConstants)
	}
}

// The flags of an element segment.
const (
	elementNotActive = 1 << iota
	elementExplicit
	elementExpressions
)

func (p *parser) element() {
	flags := p.index("kind of element segment", 8)
	element := Element{Type: FuncRef}
	switch flags &^ elementExpressions {
	case 0:
		element.Offset = p.constant()
	case elementExplicit:
		element.Table, element.Offset = p.u32(), p.constant()
	case elementNotActive:
		element.Mode = Passive
	default:
		element.Mode = Declarative
	}
	if flags > elementExpressions {
		element.Type = p.refType()
	} else if flags != 0 && flags != elementExpressions && p.byte() != 0 {
		p.failf("an element segment holds an unknown kind of item")
	}
	p.each("element items", maxTableEntries-p.elementItems, func() {
		if flags&elementExpressions != 0 {
			element.Items = append(element.Items, p.constant())
		} else {
			element.Items = append(element.Items, Instr{Op: OpRefFunc, Index: p.index("function", len(p.Funcs))})
		}
	})
	p.elementItems += len(element.Items)
	p.Elements = append(p.Elements, element)
}

func (p *parser) code(f *Func) {
	body := reader{data: p.bytes(p.u32())}
	body.each("groups of locals", maxLocals, func() {
		f.LocalCount += int64(body.u32())
		f.declaresVectors = body.valueType() == V128 || f.declaresVectors
	})
	if f.LocalCount > maxLocals {
		body.failf("a function declares %d locals, and the most is %d", f.LocalCount, maxLocals)
	}
	if body.err != nil && p.err == nil {
		p.err = body.err
	}
	f.Locals, f.Body = body.data[:body.pos], body.data[body.pos:]
	p.bodies++
}

func (p *parser) dataSegment() {
	var segment Data
	switch p.index("kind of data segment", 3) {
	case 1:
		segment.Mode = Passive
	case 2:
		p.index("memory", len(p.Memories))
		fallthrough
	default:
		segment.Offset = p.constant()
	}
	segment.Bytes = p.bytes(p.u32())
	p.Data = append(p.Data, segment)
}
