package meter

import (
	"slices"
	"strconv"

	"github.com/airlock/airlock/runtime/internal/wasm"
)

// liftData takes the active data segments out of the module. It leaves them
// where their place is not known, or where instantiation must fail on them.
func (r *rewriter) liftData() (lifted []Segment) {
	if len(r.in.Memories) == 0 || r.in.Imported(wasm.KindMemory) > 0 {
		return nil
	}
	size := uint64(r.in.Memories[0].Min) * wasm.PageSize
	remaining := slices.Clone(r.in.Data)
	for i, data := range remaining {
		if data.Mode != wasm.Active {
			continue
		}
		offset := uint32(data.Offset.Value)
		if data.Offset.Op != wasm.OpI32Const || uint64(offset)+uint64(len(data.Bytes)) > size {
			return nil
		}
		lifted = append(lifted, Segment{offset, data.Bytes})
		// Once copied, an active segment acts as an empty passive one.
		remaining[i] = wasm.Data{Mode: wasm.Passive}
	}
	if r.out.Data = remaining; !r.readsData && !r.dropsData {
		r.out.Data, r.out.DataCount = nil, nil
	}
	return lifted
}

// exposeState exports the globals that a snapshot must keep.
func (r *rewriter) exposeState() (exports []string, capturable bool) {
	capturable = !r.changesTables && !r.dropsData
	for i, global := range r.in.Globals {
		if !global.Mutable {
			continue
		}
		// wazero lets the host set 64 bits, and a reference is good for one instance only.
		if global.Type == wasm.V128 || global.Type == wasm.FuncRef || global.Type == wasm.ExternRef {
			capturable = false
			continue
		}
		name := reservedPrefix + "global" + strconv.Itoa(i)
		r.addExport(name, wasm.KindGlobal, uint32(i))
		exports = append(exports, name)
	}
	return exports, capturable
}
