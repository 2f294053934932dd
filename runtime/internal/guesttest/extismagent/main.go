//go:build wasip1

// Extismagent is a whole agent written as an Extism plugin, with no SDK.
package main

import (
	"encoding/json"
	"fmt"
	"time"
)

//go:wasmimport extism:host/env input_offset
func inputOffset() uint64

//go:wasmimport extism:host/env alloc
func alloc(length uint64) uint64

//go:wasmimport extism:host/env length
func length(offset uint64) uint64

//go:wasmimport extism:host/env load_u8
func loadByte(offset uint64) uint32

//go:wasmimport extism:host/env store_u8
func storeByte(offset uint64, value uint32)

//go:wasmimport extism:host/env output_set
func setOutput(offset, length uint64)

//go:wasmimport extism:host/env log_info
func logInfo(offset uint64)

//go:wasmimport extism:host/env http_request
func httpRequest(request, body uint64) uint64

//go:wasmimport extism:host/user airlock_call
func airlockCall(offset uint64) uint64

func put(text string) uint64 {
	offset := alloc(uint64(len(text)))
	for i := range len(text) {
		storeByte(offset+uint64(i), uint32(text[i]))
	}
	return offset
}

func get(offset uint64) []byte {
	data := make([]byte, length(offset))
	for i := range data {
		data[i] = byte(loadByte(offset + uint64(i)))
	}
	return data
}

type reply struct {
	OK struct {
		Text    string
		Message struct{ Content string }
	}
	Error struct{ Code string }
}

func call(format string, args ...any) (r reply) {
	if err := json.Unmarshal(get(airlockCall(put(fmt.Sprintf(format, args...)))), &r); err != nil {
		panic(err)
	}
	return r
}

// run looks something up, and asks the model about it.
//
//go:wasmexport run
func run() int32 {
	call(`{"op":"checkpoint","result":{"conclusion":"begun"}}`)
	found := call(`{"op":"tool","name":"lookup"}`)
	if found.Error.Code != "" {
		fmt.Println("lookup:", found.Error.Code)
		return 3
	}
	logInfo(put("looked up at " + time.Now().String()))
	answer := call(`{"op":"chat","messages":[{"role":"user","content":%q}]}`, found.OK.Text+"\n\nQuestion: "+string(get(inputOffset())))
	setOutput(put(answer.OK.Message.Content), uint64(len(answer.OK.Message.Content)))
	return 0
}

// post sends bytes that are not text to the URL in its input.
//
//go:wasmexport post
func post() int32 {
	request := fmt.Sprintf(`{"url":%q,"method":"post","headers":{"X-Word":"hello"}}`, get(inputOffset()))
	body := httpRequest(put(request), put("\xff\x00"))
	setOutput(body, length(body))
	return 0
}

func main() {}
