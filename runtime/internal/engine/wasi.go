package engine

import (
	"encoding/binary"
	"math/rand/v2"

	"github.com/airlock/airlock/abi"
)

// wazero's own WASI is not used: it would not be metered, and reads the real clock.
const wasiModule = "wasi_snapshot_preview1"

// WASI's error numbers.
const (
	errnoSuccess = 0
	errnoBadFile = 8
	errnoInvalid = 28
	errnoNoSys   = 52
)

const (
	stdin  = 0
	stderr = 2
)

var littleEndian = binary.LittleEndian

// wasiFuncs is all of WASI preview 1, for a system with no files, sockets,
// arguments or environment. Standard input is empty.
var wasiFuncs = func() map[string]hostFunc {
	funcs := map[string]hostFunc{
		"args_get":          wasiCall("ii", answer(errnoSuccess)),
		"args_sizes_get":    wasiCall("ii", noStrings),
		"environ_get":       wasiCall("ii", answer(errnoSuccess)),
		"environ_sizes_get": wasiCall("ii", noStrings),
		"clock_res_get":     wasiCall("ii", clockResolution),
		"clock_time_get":    wasiCall("iIi", clockTime),
		"fd_fdstat_get":     wasiCall("ii", describeStream),
		"fd_read":           wasiCall("iiii", readStream),
		"fd_write":          wasiCall("iiii", writeStream),
		"poll_oneoff":       wasiCall("iiii", poll),
		"proc_exit":         {params: "i", call: exit},
		"proc_raise":        wasiCall("i", answer(errnoNoSys)),
		"random_get":        wasiCall("ii", randomBytes),
		"sched_yield":       wasiCall("", answer(errnoSuccess)),
	}
	for name, params := range fileFuncs {
		funcs[name] = wasiCall(params, answer(errnoBadFile))
	}
	return funcs
}()

// fileFuncs all answer that there is no such file descriptor.
var fileFuncs = map[string]string{
	"fd_advise": "iIIi", "fd_allocate": "iII", "fd_close": "i", "fd_datasync": "i",
	"fd_fdstat_set_flags": "ii", "fd_fdstat_set_rights": "iII", "fd_filestat_get": "ii",
	"fd_filestat_set_size": "iI", "fd_filestat_set_times": "iIIi", "fd_pread": "iiiIi",
	"fd_prestat_dir_name": "iii", "fd_prestat_get": "ii", "fd_pwrite": "iiiIi", "fd_readdir": "iiiIi",
	"fd_renumber": "ii", "fd_seek": "iIii", "fd_sync": "i", "fd_tell": "ii",
	"path_create_directory": "iii", "path_filestat_get": "iiiii", "path_filestat_set_times": "iiiiIIi",
	"path_link": "iiiiiii", "path_open": "iiiiiIIii", "path_readlink": "iiiiii", "path_remove_directory": "iii",
	"path_rename": "iiiiii", "path_symlink": "iiiii", "path_unlink_file": "iii",
	"sock_accept": "iii", "sock_recv": "iiiiii", "sock_send": "iiiii", "sock_shutdown": "ii",
}

// wasiCall gives call its i32 parameters without the stray high bits that wazero leaves.
func wasiCall(params string, call func(in *Instance, args []uint64) (errno uint64)) hostFunc {
	return hostFunc{params: params, results: "i", call: func(in *Instance, stack []uint64) {
		for i, param := range params {
			if param == 'i' {
				stack[i] = uint64(uint32(stack[i]))
			}
		}
		stack[0] = call(in, stack)
	}}
}

func answer(errno uint64) func(*Instance, []uint64) uint64 {
	return func(*Instance, []uint64) uint64 { return errno }
}

func noStrings(in *Instance, args []uint64) uint64 {
	clear(in.bytes(args[0], 4))
	clear(in.bytes(args[1], 4))
	return errnoSuccess
}

func exit(in *Instance, args []uint64) {
	if in.plugin != nil && in.plugin.called {
		in.must(exitCode(args[0]))
	}
	if code := uint32(args[0]); code != 0 {
		in.must(in.trapped("the guest exited with code %d", code))
	}
	in.must(abi.Failf(abi.NoResult, "the guest exited without a finish request"))
}

func randomBytes(in *Instance, args []uint64) uint64 {
	target := in.bytes(args[0], args[1])
	if in.random == nil {
		in.random = rand.NewChaCha8(in.job.Seed)
	}
	// In pieces, so that a large request still gives up its slot.
	for len(target) > 0 {
		piece := target[:min(len(target), 64<<10)]
		in.must(in.Burn(4 * int64(len(piece))))
		_, _ = in.random.Read(piece)
		target = target[len(piece):]
	}
	return errnoSuccess
}

func describeStream(in *Instance, args []uint64) uint64 {
	if args[0] > stderr {
		return errnoBadFile
	}
	const statSize, characterDevice = 24, 2
	stat := in.bytes(args[1], statSize)
	clear(stat)
	stat[0] = characterDevice
	return errnoSuccess
}

func readStream(in *Instance, args []uint64) uint64 {
	if args[0] != stdin {
		return errnoBadFile
	}
	clear(in.bytes(args[3], 4))
	return errnoSuccess
}

func writeStream(in *Instance, args []uint64) uint64 {
	if args[0] == stdin || args[0] > stderr {
		return errnoBadFile
	}
	const vectorSize = 8
	var written uint32
	for vectors := in.bytes(args[1], args[2]*vectorSize); len(vectors) > 0; vectors = vectors[vectorSize:] {
		data := in.bytes(uint64(littleEndian.Uint32(vectors)), uint64(littleEndian.Uint32(vectors[4:])))
		in.must(in.Burn(64 + int64(len(data))))
		in.output.write(data)
		written += uint32(len(data))
	}
	littleEndian.PutUint32(in.bytes(args[3], 4), written)
	return errnoSuccess
}
