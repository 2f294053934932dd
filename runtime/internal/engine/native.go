package engine

import (
	"cmp"
	"slices"

	"github.com/airlock/airlock/abi"
)

// Decoding or encoding a byte of JSON takes about as long as this much guest code.
const jsonFuelPerByte = 16

// nativeFuncs are the imports of the guest ABI.
var nativeFuncs = map[string]hostFunc{
	"call": {params: "ii", results: "i", call: func(in *Instance, stack []uint64) {
		request := in.bytes(stack[0], uint64(uint32(stack[1])))
		in.must(in.exchange(request))
		stack[0] = uint64(len(in.reply))
	}},
	"reply": {params: "i", call: func(in *Instance, stack []uint64) {
		target := in.bytes(stack[0], uint64(len(in.reply)))
		in.must(in.Burn(int64(len(target)) / 8))
		copy(target, in.reply)
	}},
}

// exchange has the host answer a request, and leaves the answer in in.reply.
func (in *Instance) exchange(request []byte) (err error) {
	size := int64(len(request))
	if limit := in.job.Bounds.Request; size > limit {
		return abi.Failf(abi.MemoryExceeded, "the guest sent a request of %s, and the limit is %s", abi.Size(size), abi.Size(limit)).
			Over("max-request", limit, 0, size)
	}
	if err := in.Burn(size * jsonFuelPerByte); err != nil {
		return err
	}
	in.reply = nil
	in.releaseSlot()
	if in.reply, err = in.serve(request); err != nil {
		return err
	}
	if err := in.Burn(int64(len(in.reply)) * jsonFuelPerByte); err != nil {
		return err
	}
	return in.takeSlot()
}

func (in *Instance) serve(request []byte) ([]byte, error) {
	// The host gets a copy, since the guest's memory may be packed meanwhile.
	request = slices.Clone(request)
	defer in.memory.packAfter(cmp.Or(in.module.engine.config.packAfter, defaultPackAfter))()
	return in.job.Host.Serve(in, request)
}
