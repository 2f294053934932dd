package engine

import "github.com/airlock/airlock/abi"

// kernelFuncs is all of extism:host/env.
var kernelFuncs = map[string]hostFunc{
	"alloc":         pluginFunc("I", "I", func(p *plugin, s []uint64) { s[0] = p.alloc(s[0]) }),
	"free":          pluginFunc("I", "", func(p *plugin, s []uint64) { p.free(s[0]) }),
	"length":        pluginFunc("I", "I", func(p *plugin, s []uint64) { s[0] = p.lengths[s[0]] }),
	"length_unsafe": pluginFunc("I", "I", func(p *plugin, s []uint64) { s[0] = p.lengths[s[0]] }),
	"reset":         pluginFunc("", "", func(p *plugin, _ []uint64) { p.reset() }),
	"memory_bytes":  pluginFunc("", "I", func(p *plugin, s []uint64) { s[0] = p.top - heapStart }),

	"load_u8":   pluginFunc("I", "i", func(p *plugin, s []uint64) { s[0] = uint64(p.view(span{s[0], 1})[0]) }),
	"load_u64":  pluginFunc("I", "I", func(p *plugin, s []uint64) { s[0] = littleEndian.Uint64(p.view(span{s[0], 8})) }),
	"store_u8":  pluginFunc("Ii", "", func(p *plugin, s []uint64) { p.view(span{s[0], 1})[0] = byte(s[1]) }),
	"store_u64": pluginFunc("II", "", func(p *plugin, s []uint64) { littleEndian.PutUint64(p.view(span{s[0], 8}), s[1]) }),

	"input_set":      pluginFunc("II", "", func(p *plugin, s []uint64) { p.input = p.checked(span{s[0], s[1]}) }),
	"input_offset":   pluginFunc("", "I", func(p *plugin, s []uint64) { s[0] = p.input.offset }),
	"input_length":   pluginFunc("", "I", func(p *plugin, s []uint64) { s[0] = p.input.length }),
	"input_load_u8":  pluginFunc("I", "i", func(p *plugin, s []uint64) { s[0] = p.inputWord(s[0]) & 0xff }),
	"input_load_u64": pluginFunc("I", "I", func(p *plugin, s []uint64) { s[0] = p.inputWord(s[0]) }),

	"output_set":    pluginFunc("II", "", func(p *plugin, s []uint64) { p.output = p.checked(span{s[0], s[1]}) }),
	"output_offset": pluginFunc("", "I", func(p *plugin, s []uint64) { s[0] = p.output.offset }),
	"output_length": pluginFunc("", "I", func(p *plugin, s []uint64) { s[0] = p.output.length }),
	"error_set":     pluginFunc("I", "", func(p *plugin, s []uint64) { p.failure = p.find(s[0]) }),
	"error_get":     pluginFunc("", "I", func(p *plugin, s []uint64) { s[0] = p.failure.offset }),

	"config_get": pluginFunc("I", "I", func(p *plugin, s []uint64) { s[0] = write(&p.heap, p.config[string(p.read(s[0]))]) }),
	"var_get":    pluginFunc("I", "I", func(p *plugin, s []uint64) { s[0] = p.getVar(s[0]) }),
	"var_set":    pluginFunc("II", "", func(p *plugin, s []uint64) { p.setVar(s[0], s[1]) }),

	"http_request":     pluginFunc("II", "I", func(p *plugin, s []uint64) { s[0] = p.fetch(s[0], s[1]) }),
	"http_status_code": pluginFunc("", "i", func(p *plugin, s []uint64) { s[0] = uint64(p.status) }),
	"http_headers":     pluginFunc("", "I", func(p *plugin, s []uint64) { s[0] = write(&p.heap, p.headers) }),

	// The level is always trace: what to show is the operator's choice, and must not change the run.
	"get_log_level": pluginFunc("", "i", func(_ *plugin, s []uint64) { s[0] = 0 }),
	"log_trace":     logFunc("trace"),
	"log_debug":     logFunc("debug"),
	"log_info":      logFunc("info"),
	"log_warn":      logFunc("warn"),
	"log_error":     logFunc("error"),
}

// userFuncs is what Airlock adds, in the module where PDKs look for a host's own functions.
var userFuncs = map[string]hostFunc{
	"airlock_call": pluginFunc("I", "I", func(p *plugin, s []uint64) {
		p.in.must(p.in.exchange(p.read(s[0])))
		p.free(s[0])
		s[0] = write(&p.heap, p.in.reply)
	}),
}

func pluginFunc(params, results string, call func(p *plugin, stack []uint64)) hostFunc {
	return hostFunc{params: params, results: results, call: func(in *Instance, stack []uint64) {
		if in.plugin == nil {
			in.must(errNeedsRun)
		}
		call(in.plugin, stack)
	}}
}

func (p *plugin) checked(s span) span {
	p.view(s)
	return s
}

// inputWord pads the input's last word with zeros.
func (p *plugin) inputWord(at uint64) uint64 {
	if at >= p.input.length {
		p.in.must(p.in.trapped("the plugin read byte %d of an input of %d bytes", at, p.input.length))
	}
	var word [8]byte
	copy(word[:], p.view(p.input)[at:])
	return littleEndian.Uint64(word[:])
}

func (p *plugin) getVar(key uint64) uint64 {
	value := p.vars[string(p.read(key))]
	p.free(key)
	return write(&p.heap, value)
}

// setVar removes the var if the value is the empty block.
func (p *plugin) setVar(key, value uint64) {
	name, content := p.read(key), p.read(value)
	// The name is copied even to replace or remove a var.
	size := int64(entryBytes + len(name))
	p.in.hold(size + int64(len(content)))
	if old, found := p.vars[string(name)]; found {
		p.in.hold(-size - int64(len(old)))
	}
	if len(content) > 0 {
		p.vars[string(name)] = string(content)
	} else {
		delete(p.vars, string(name))
		p.in.hold(-size)
	}
	p.free(key)
	p.free(value)
}

// lineBytes is what a journal takes for a line of the log, beside its text.
const lineBytes = 256

func logFunc(level string) hostFunc {
	return pluginFunc("I", "", func(p *plugin, s []uint64) {
		line := p.read(s[0])
		p.willEncode(len(line))
		// The host may keep every line, so this is never given back.
		p.in.hold(int64(lineBytes + len(line)))
		if refusal := p.request(map[string]any{"op": abi.OpLog, "text": level + ": " + asText(line)}, nil); refusal != nil {
			p.in.must(p.in.trapped("the plugin's log was refused: %s", refusal.Message))
		}
		p.free(s[0])
	})
}
