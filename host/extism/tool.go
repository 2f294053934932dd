// Package extism turns an Extism plugin that the operator trusts into a tool.
//
// The plugin runs under Extism's Go SDK with the authority of its manifest, and
// an agent needs a grant of the tool's name to call it. The SDK cannot contain
// a hostile plugin: load such a one as an agent, with runtime.Load.
package extism

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	sdk "github.com/extism/go-sdk"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/experimental"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/internal/budget"
)

const (
	defaultTimeout   = 30 * time.Second
	defaultMemory    = 256 << 20
	defaultMaxOutput = 1 << 20
	defaultVarBytes  = 1 << 20
	defaultHTTPBytes = 16 << 20

	pageSize = 1 << 16
)

// Options describe a plugin's tool. Name and Manifest are required.
type Options struct {
	Name, Description string
	// Manifest is the path of an Extism manifest, or of a module, which then
	// reaches no host and no folder.
	Manifest string
	// Function is the export to call. It defaults to "run", or the only one.
	Function string
	// Parameters is the JSON Schema of the arguments, which are checked and
	// passed as JSON. Without one the tool takes {"input": string}, and passes the string.
	Parameters json.RawMessage
	// Config adds to the manifest's config, and wins over it.
	Config map[string]string
	// ReadOnly promises that a call changes nothing, so that it may be repeated.
	ReadOnly bool
	// Exclude lists folders, such as Airlock's home, that allowed_paths may not reach.
	Exclude []string

	// Timeout bounds a call, and Memory the bytes of each of an instance's
	// memories. They default to the manifest's, and then to 30 seconds and 256 MiB.
	Timeout time.Duration
	Memory  int64
	// MaxOutput bounds a call's output, in bytes. It defaults to 1 MiB.
	MaxOutput int64

	// Log, if set, gets the plugin's log from many goroutines, and what it prints
	// under the levels "stdout" and "stderr".
	Log func(level, message string)
}

// A Tool calls one function of a plugin, in a new instance each time. It is
// safe for concurrent use.
type Tool struct {
	options   Options
	arguments arguments
	folders   folders
	compiled  *sdk.CompiledPlugin

	closing context.Context
	close   context.CancelFunc
	// calls is held for reading by each call.
	calls sync.RWMutex
}

var _ host.Tool = (*Tool)(nil)

// Open reads, checks and compiles a plugin. The caller must [Tool.Close] it.
func Open(ctx context.Context, options Options) (*Tool, error) {
	t := &Tool{options: options}
	t.closing, t.close = context.WithCancel(context.Background())
	if err := t.open(ctx); err != nil {
		_ = t.Close()
		return nil, fmt.Errorf("the plugin %q: %w", options.Name, err)
	}
	return t, nil
}

func (t *Tool) open(ctx context.Context) (err error) {
	o := &t.options
	switch {
	case !host.ValidName(o.Name):
		return errors.New("its name must be 1 to 128 letters, digits, '_', '-' and '.'")
	case o.Manifest == "":
		return errors.New("it needs the path of a manifest or a module")
	case o.Timeout < 0 || o.Memory < 0 || o.MaxOutput < 0:
		return errors.New("its timeout, memory and output bound cannot be negative")
	}
	if t.arguments, err = newArguments(o.Parameters); err != nil {
		return err
	}
	m, err := readManifest(o.Manifest)
	if err != nil {
		return err
	}
	modules, err := m.modules()
	if err != nil {
		return err
	}
	if t.folders, err = openFolders(m, o.Exclude); err != nil {
		return err
	}
	o.Timeout = cmp.Or(o.Timeout, time.Duration(m.TimeoutMS)*time.Millisecond, defaultTimeout)
	o.Memory = cmp.Or(o.Memory, int64(m.Memory.MaxPages)*pageSize, defaultMemory)
	if o.Memory > budget.MaxMemory {
		return fmt.Errorf("its memory limit of %s is too high: the most is 2GiB, or a max_pages of 32768", abi.Size(o.Memory))
	}
	o.MaxOutput = cmp.Or(o.MaxOutput, defaultMaxOutput)
	config := map[string]string{}
	maps.Copy(config, m.Config)
	maps.Copy(config, o.Config)

	// The SDK is told of no host and no folder: network and folders stand in for its own.
	t.compiled, err = sdk.NewCompiledPlugin(experimental.WithFunctionListenerFactory(ctx, narrowResults{}), sdk.Manifest{
		Wasm: modules, Config: config,
		Memory: &sdk.ManifestMemory{MaxPages: uint32(max(o.Memory/pageSize, 1)), MaxVarBytes: int64(m.Memory.MaxVarBytes)},
	}, sdk.PluginConfig{
		RuntimeConfig: wazero.NewRuntimeConfig().WithCloseOnContextDone(true),
		EnableWasi:    true, EnableHttpResponseHeaders: true,
	}, append(logFunctions(o.Log), newNetwork(m).function()))
	if err != nil {
		return fmt.Errorf("it does not compile: %w", err)
	}
	return t.withInstance(ctx, func(_ context.Context, plugin *sdk.Plugin) (err error) {
		o.Function, err = chooseFunction(plugin, o.Function)
		return err
	})
}

// Spec implements [host.Tool].
func (t *Tool) Spec() host.ToolSpec {
	def := abi.ToolDef{Name: t.options.Name, Description: t.options.Description, Parameters: t.arguments.schema}
	return host.ToolSpec{ToolDef: def, ReadOnly: t.options.ReadOnly}
}

// Close stops the calls that are running, and frees the plugin.
func (t *Tool) Close() (err error) {
	t.close()
	t.calls.Lock()
	defer t.calls.Unlock()
	if t.compiled != nil {
		err = t.compiled.Close(context.Background())
	}
	err = errors.Join(err, t.folders.close())
	t.compiled, t.folders = nil, nil
	return err
}
