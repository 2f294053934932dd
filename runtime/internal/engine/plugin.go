package engine

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/internal/meter"
	"github.com/airlock/airlock/runtime/internal/wasm"
)

// A plugin is the host's side of one run of an Extism plugin. Whatever leaves
// the instance goes as a request of the guest ABI, so the host cannot tell a
// plugin from a native guest, and a journal replays both alike.
type plugin struct {
	heap
	config map[string]string
	vars   map[string]string
	// status and headers are those of the last HTTP response.
	status  uint32
	headers []byte
	// held is the memory that all of this takes now, in bytes.
	held int64
	// called says that initialisation is over.
	called bool
}

// entryBytes is what a map takes for a var or a setting, beside its text.
const entryBytes = 96

// errNeedsRun stops an initialisation at load that depends on a run's input or
// config. It is then left to each run, and no snapshot holds any of it.
var errNeedsRun = errors.New("the plugin uses its host while it initialises")

// An exitCode is how a plugin that calls proc_exit returns.
type exitCode uint32

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", uint32(c)) }

func (in *Instance) runPlugin() error {
	memory, err := newMemory(nil, in.job.Bounds.Memory, in.module.engine.config.copyMemory)
	if err != nil {
		return abi.Failf(abi.MemoryExceeded, "the system has no room for another instance: %v", err)
	}
	defer memory.release()
	p := &plugin{heap: heap{in: in, memory: memory}, vars: map[string]string{}}
	in.plugin = p
	return in.untilTrap(func() {
		p.reset()
		function, err := in.module.plugin.choose(p.readBrief())
		in.must(err)
		for _, export := range in.module.plugin.initializers {
			if function != commandExport || export == meter.StartExport {
				_, err := in.invoke(export, initArgs[export]...)
				in.must(whileInitializing(err))
			}
		}
		p.finish(p.call(function))
	})
}

// untilTrap lets code that is not called by the guest use [Instance.must].
func (in *Instance) untilTrap(work func()) (err error) {
	defer func() {
		if cause := recover(); cause == unwind {
			err = in.stop
		} else if cause != nil {
			panic(cause)
		}
	}()
	work()
	return nil
}

// readBrief sets the input and the config, and returns the agent's entry.
func (p *plugin) readBrief() string {
	var reply struct {
		Brief struct {
			Goal  string
			Input json.RawMessage
		}
		Entry  string
		Config json.RawMessage
	}
	if refusal := p.request(map[string]any{"op": abi.OpBrief}, &reply); refusal != nil {
		p.in.must(abi.Failf(abi.InvalidBrief, "the plugin's brief cannot be read: %s", refusal.Message))
	}
	if len(reply.Config) > 0 {
		if err := abi.Decode(reply.Config, &p.config); err != nil {
			failure := abi.Failf(abi.InvalidModule, "a plugin's config must be a JSON object of strings: %v", err)
			failure.Setting = "config"
			p.in.must(failure)
		}
		p.in.hold(int64(len(reply.Config) + len(p.config)*entryBytes))
	}
	input := reply.Brief.Goal
	if raw := reply.Brief.Input; len(raw) > 0 && (raw[0] != '"' || json.Unmarshal(raw, &input) != nil) {
		input = string(raw)
	}
	p.input = span{write(&p.heap, input), uint64(len(input))}
	return reply.Entry
}

func (p *plugin) call(function string) (code int32) {
	p.called = true
	results, err := p.in.invoke(function)
	if exit, exited := errors.AsType[exitCode](err); exited {
		p.in.stop = nil
		return int32(exit)
	}
	if p.in.must(err); len(results) == 0 {
		return 0
	}
	return int32(results[0])
}

// hold counts host memory against the instance's limit before it is taken.
// Negative bytes make room for later ones.
func (in *Instance) hold(bytes int64) {
	if in.plugin.held += bytes; in.plugin.held > in.pluginBytes {
		pages := (in.plugin.held - in.pluginBytes + wasm.PageSize - 1) / wasm.PageSize
		in.must(in.allowGrowth(pages * wasm.PageSize))
		in.pluginBytes += pages * wasm.PageSize
	}
}

// willEncode checks and charges for bytes of the plugin's before they are copied into a request.
func (p *plugin) willEncode(bytes int) {
	size := int64(bytes)
	if limit := p.in.job.Bounds.Request; size > limit {
		p.in.must(abi.Failf(abi.MemoryExceeded, "the plugin passed the host %s at once, and the limit is %s", abi.Size(size), abi.Size(limit)).
			Over("max-request", limit, 0, size))
	}
	p.in.must(p.in.Burn(size * jsonFuelPerByte))
}

// request asks the host on the plugin's behalf, and decodes the reply into value.
func (p *plugin) request(request map[string]any, value any) (refusal *abi.Error) {
	encoded, err := abi.Encode(request)
	if err != nil {
		return abi.Errorf(abi.BadRequest, "%v", err)
	}
	p.in.must(p.in.exchange(encoded))
	reply := abi.Reply[any]{OK: &value}
	if err := json.Unmarshal(p.in.reply, &reply); err != nil {
		return abi.Errorf(abi.ToolFailed, "the reply is malformed: %.200v", err)
	}
	return reply.Error
}
