package wasm

// Fragile says that wazero 1.12 compiles op, on amd64, to steps that change a temporary
// in place and use it later. Its register allocator misses such a change. So if it takes
// that register away meanwhile, as it may for a value that a join or a call wants
// there, it brings back the old content. The meter gives each a basic block of its own.
func (op Op) Fragile() bool {
	switch op {
	case 0x98, 0xa6, // copysign
		0xb5, 0xba, 0xfdf8, 0xfdf9, 0xfdfb, 0xfdfd, 0xfdff, // conversions
		0xfd0d, 0xfd0f, 0xfd52, 0xfd62, 0xfd7f, // shuffle, splat, bitselect, popcnt and extadd
		0xfd24, 0xfd26, 0xfd28, 0xfd2e, 0xfd30, 0xfd32, 0xfd38, 0xfd3a, 0xfd3c, 0xfdd7, 0xfdda, 0xfddb, // comparisons
		0xfd6b, 0xfd6c, 0xfd6d, 0xfdcc, // shifts
		0xfdd5, 0xfddc, 0xfddd, 0xfdde, 0xfddf, // products of 64 bits
		0xfde8, 0xfde9, 0xfdf4, 0xfdf5: // min and max
		return true
	}
	return false
}
