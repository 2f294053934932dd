// Package sdk writes Airlock agents in Go. An agent is one function:
//
//	func init() { sdk.Handle(summarise) }
//	func main() {}
//
//	func summarise(run *sdk.Run, path string) (string, error) {
//		file, err := run.Tool("Read", map[string]string{"file_path": path})
//		if err != nil {
//			return "", err
//		}
//		return run.Prompt("Summarise this file in one sentence.", file.Text)
//	}
//
// Build it with
//
//	GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -o agent.wasm .
//
// and test it natively with the package sdktest.
//
// Package initialisation runs once, when the module is loaded, and cannot make
// requests. Every run starts from a copy of the state that it left, and that
// includes math/rand: use crypto/rand for numbers that differ between runs.
package sdk

import (
	"cmp"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"

	"github.com/airlock/airlock/abi"
)

// ErrNothingFound is the error with which an agent says that it did its work
// and found nothing. The run then ends as empty, which is a success.
var ErrNothingFound = errors.New("nothing was found")

var entries = map[string]entry{}

// Handle makes agent the module's main agent. Call it from init: main never runs.
//
// In is decoded from the brief's input. If In is a string and there is no
// input, it gets the goal.
//
// A string that agent returns is the conclusion, and an [abi.Result] is used as
// it is. Anything else becomes the result's output, with its String method, if
// it has one, as the conclusion. An error or a panic fails the run as agent_failed.
func Handle[In, Out any](agent func(*Run, In) (Out, error)) { HandleEntry("", agent) }

// HandleEntry adds a further agent to the module. The manifest must list it among its entries.
func HandleEntry[In, Out any](name string, agent func(*Run, In) (Out, error)) {
	if entries[name] != nil {
		panic(fmt.Sprintf("sdk: the entry %q is handled twice", name))
	}
	entries[name] = untyped(agent)
	study[In]()
	study[Out]()
}

// study does before the snapshot what encoding/json and Go's runtime do when they
// first meet a type. It calls none of the type's methods.
func study[T any]() {
	_, _ = json.Marshal([]T(nil))
	for _, value := range []any{new(T), *new(T)} {
		_, _ = value.(json.Unmarshaler)
		_, _ = value.(encoding.TextUnmarshaler)
		_, _ = value.(fmt.Stringer)
	}
}

// Serve runs agent once against a host that answers through send. It is for
// tests and other transports: a Wasm agent needs only [Handle].
func Serve[In, Out any](send func(request []byte) (reply []byte), agent func(*Run, In) (Out, error)) {
	serve(send, untyped(agent))
}

// An entry is an agent with its input and output turned into the ABI's.
type entry func(*Run) (content, error)

func serve(send func([]byte) []byte, agent entry) {
	run := &Run{send: send}
	if err := attempt(run, agent); err != nil {
		// The last checkpoint is kept, which a finish request would otherwise replace.
		failed := run.partial
		failed.Status, failed.Failure = abi.Failed, abi.Failf(abi.AgentFailed, "%v", err)
		_ = run.submit(abi.OpFinish, failed)
	}
}

func attempt(run *Run, agent entry) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			debug.PrintStack()
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	if run.BriefReply, err = exchange[abi.BriefReply](run, abi.OpBrief, []byte(briefRequest)); err != nil {
		return err
	}
	result, err := agent(run)
	if errors.Is(err, ErrNothingFound) {
		result = content{Status: abi.Empty, Conclusion: err.Error()}
	} else if err != nil {
		return err
	}
	return run.submit(abi.OpFinish, result)
}

func untyped[In, Out any](agent func(*Run, In) (Out, error)) entry {
	return func(run *Run) (content, error) {
		var in In
		if len(run.Brief.Input) > 0 {
			if err := abi.Decode(run.Brief.Input, &in); err != nil {
				return content{}, fmt.Errorf("the brief's input: %w", err)
			}
		} else if goal, wanted := any(&in).(*string); wanted {
			*goal = run.Brief.Goal
		}
		out, err := agent(run, in)
		if err != nil {
			return content{}, err
		}
		return resultOf(out), nil
	}
}

func resultOf(out any) content {
	switch out := out.(type) {
	case nil:
		return content{Output: json.RawMessage("null")}
	case string:
		return content{Conclusion: out}
	case abi.Result:
		return contentOf(out)
	case *abi.Result:
		return contentOf(*cmp.Or(out, &abi.Result{}))
	case fmt.Stringer:
		return content{Conclusion: out.String(), Output: out}
	}
	return content{Output: out}
}
