package extism

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	sdk "github.com/extism/go-sdk"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

var errClosed = errors.New("the plugin is closed")

// Call implements [host.Tool].
func (t *Tool) Call(ctx context.Context, call host.Call) (host.Output, error) {
	if err := charge(call, len(call.Args)); err != nil {
		return host.Output{}, err
	}
	input, err := t.arguments.input(call.Args)
	if err != nil {
		return host.Output{}, abi.Errorf(abi.BadRequest, "arguments of %s: %.500s", t.options.Name, err)
	}
	var output []byte
	err = t.withInstance(ctx, func(ctx context.Context, plugin *sdk.Plugin) (err error) {
		var code uint32
		if code, output, err = plugin.CallWithContext(ctx, t.options.Function, input); err == nil && code != 0 {
			err = fmt.Errorf("the plugin returned the code %d", int32(code))
		}
		return err
	})
	if err != nil {
		return host.Output{}, err
	}
	if size, limit := int64(len(output)), t.options.MaxOutput; size > limit {
		return host.Output{}, abi.Errorf(abi.TooLarge, "the plugin's output has %s, and the limit is %s", abi.Size(size), abi.Size(limit))
	}
	if err := charge(call, len(output)); err != nil {
		return host.Output{}, err
	}
	return host.Output{ToolReply: describe(output)}, nil
}

func charge(call host.Call, bytes int) error {
	if call.Meter == nil {
		return nil
	}
	return call.Meter(int64(bytes))
}

// withInstance gives use an instance of its own, for as long as the timeout allows.
func (t *Tool) withInstance(ctx context.Context, use func(context.Context, *sdk.Plugin) error) error {
	t.calls.RLock()
	defer t.calls.RUnlock()
	if t.closing.Err() != nil {
		return errClosed
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	defer context.AfterFunc(t.closing, func() { stop(errClosed) })()
	ctx, cancel := context.WithTimeoutCause(ctx, t.options.Timeout, fmt.Errorf("the plugin's time limit of %v has passed", t.options.Timeout))
	defer cancel()

	plugin, err := t.compiled.Instance(ctx, sdk.PluginInstanceConfig{ModuleConfig: t.system(ctx)})
	if err == nil {
		defer func() { _ = plugin.Close(context.WithoutCancel(ctx)) }()
		// Otherwise the SDK's own notes go to the process's log, at the process's level.
		plugin.SetLogger(func(sdk.LogLevel, string) {})
		err = use(ctx, plugin)
	}
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case err == nil:
		return nil
	}
	if refusal, ok := errors.AsType[*abi.Error](err); ok {
		return refusal
	}
	// After a fault in the host, a trace holds the host's stack.
	cause, _, _ := strings.Cut(err.Error(), "\nwasm stack trace:")
	return errors.New(strings.TrimSuffix(cause, " (recovered by wazero)"))
}

func describe(output []byte) abi.ToolReply {
	switch {
	case !utf8.Valid(output):
		data, _ := json.Marshal(map[string][]byte{"base64": output})
		return abi.ToolReply{Text: fmt.Sprintf("The output is %d bytes that are not UTF-8 text: %s", len(output), data), Data: data}
	case json.Valid(output):
		return abi.ToolReply{Text: string(output), Data: output}
	}
	return abi.ToolReply{Text: string(output)}
}

func chooseFunction(plugin *sdk.Plugin, wanted string) (string, error) {
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(plugin.Module().ExportedFunctions())), belongsToToolchain)
	switch {
	case wanted != "" && plugin.FunctionExists(wanted):
		return wanted, nil
	case wanted != "":
		return "", fmt.Errorf("it has no function %q, but has %q", wanted, names)
	case plugin.FunctionExists("run"):
		return "run", nil
	case len(names) == 1:
		return names[0], nil
	case len(names) == 0 && plugin.FunctionExists("_start"):
		return "_start", nil
	}
	return "", fmt.Errorf("name the function to call, which is one of %q", names)
}

func belongsToToolchain(name string) bool {
	return strings.HasPrefix(name, "_") || strings.HasPrefix(name, "asyncify_") ||
		slices.Contains([]string{"malloc", "calloc", "realloc", "free", "hs_init", "hs_exit"}, name)
}
