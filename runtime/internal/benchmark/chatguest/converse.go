//go:build wasip1

package main

import (
	"encoding/json"
	"unsafe"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/sdk"
	"github.com/airlock/airlock/runtime/internal/benchmark/chat"
)

//go:wasmimport airlock_v1 call
func hostCall(request unsafe.Pointer, length uint32) uint32

//go:wasmimport airlock_v1 reply
func hostReply(target unsafe.Pointer)

// converse encodes the whole history for each call, as any agent on the SDK does.
func converse(run *sdk.Run, in chat.Conversation) (out chat.Output, _ error) {
	for _, count := range in.Calls {
		reply, err := run.Chat(abi.Chat{Messages: in.Messages[:count]})
		if err != nil {
			return out, err
		}
		out.Answer = reply.Message.Content
	}
	return out, nil
}

// conversePrebuilt does no work between its calls, so their time is the host's.
func conversePrebuilt(_ *sdk.Run, in chat.Conversation) (out chat.Output, _ error) {
	request := []byte(`{"op":"chat","messages":[`)
	ends := make([]int, len(in.Messages))
	for i, message := range in.Messages {
		encoded, err := abi.Encode(message)
		if err != nil {
			return out, err
		}
		request = append(append(request, encoded...), ',')
		ends[i] = len(request) - 1
	}
	request = append(request, '{')
	reply := make([]byte, 0, 4096)
	for _, count := range in.Calls {
		end := ends[count-1]
		copy(request[end:], "]}")
		reply = reply[:hostCall(unsafe.Pointer(&request[0]), uint32(end+2))]
		hostReply(unsafe.Pointer(&reply[0]))
		copy(request[end:], ",{")
	}
	var last abi.Reply[abi.ChatReply]
	if err := json.Unmarshal(reply, &last); err != nil {
		return out, err
	} else if last.Error != nil {
		return out, last.Error
	}
	return chat.Output{Answer: last.OK.Message.Content}, nil
}
