package viewer_test

import (
	"encoding/json"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host/memory"
	"github.com/airlock/airlock/runtime/internal/guesttest"
)

func chat(prompt string) abi.Request {
	return abi.Request{Op: abi.OpChat, Chat: abi.Chat{Messages: []abi.Message{{Role: abi.RoleUser, Content: prompt}}}}
}

func use(tool, args string) abi.Request {
	return abi.Request{Op: abi.OpTool, Name: tool, Args: json.RawMessage(args)}
}

func echo(text string) abi.Request {
	return use("Echo", string(must(json.Marshal(echoArgs{Text: text}))))
}

func remember(key, text, layer string) abi.Request {
	return use(memory.WriteTool, string(must(json.Marshal(map[string]string{"key": key, "text": text, "layer": layer}))))
}

func task(goal string, steps ...any) abi.Task {
	brief := guesttest.Script(steps...)
	brief.Goal = goal
	return abi.Task{Agent: "puppet", Brief: brief}
}

func delegate(tasks ...abi.Task) abi.Request { return abi.Request{Op: abi.OpDelegate, Tasks: tasks} }

func finish(result abi.Result) abi.Request {
	return abi.Request{Op: abi.OpFinish, Result: must(json.Marshal(result))}
}
