//go:build wasip1

package sdk

import (
	"encoding/json"
	"fmt"
	"unsafe"

	"github.com/airlock/airlock/abi"
)

//go:wasmimport airlock_v1 call
func hostCall(request unsafe.Pointer, length uint32) uint32

//go:wasmimport airlock_v1 reply
func hostReply(target unsafe.Pointer)

//go:wasmexport airlock_run
func airlockRun() { serve(sendToHost, serveEntry) }

func sendToHost(request []byte) []byte {
	reply := make([]byte, hostCall(unsafe.Pointer(unsafe.SliceData(request)), uint32(len(request))))
	hostReply(unsafe.Pointer(unsafe.SliceData(reply)))
	return reply
}

func serveEntry(run *Run) (content, error) {
	if agent := entries[run.Entry]; agent != nil {
		return agent(run)
	}
	return content{}, fmt.Errorf("the module handles no entry %q: call sdk.Handle or sdk.HandleEntry from init", run.Entry)
}

// init has encoding/json study the ABI's types before the snapshot, so that no run has to.
func init() {
	_, _ = json.Marshal(struct {
		Requests []abi.Request
		Contents []*presentation
		Briefs   []abi.Reply[abi.BriefReply]
		Chats    []abi.Reply[abi.ChatReply]
		Counts   []abi.Reply[abi.CountReply]
		Budgets  []abi.Reply[abi.Limits]
		Tools    []abi.Reply[abi.ToolReply]
		Results  []abi.Reply[[]abi.Result]
		Handles  []abi.Reply[[]int]
		Waits    []abi.Reply[abi.WaitReply]
		Nothing  []abi.Reply[struct{}]
		Limits   abi.Limits
	}{})
	// A rehearsal also leaves the allocator and encoding/json's pools ready.
	Serve(func([]byte) []byte {
		return []byte(`{"ok":{"brief":{"goal":"rehearse","input":{"a":"b"}},"tools":[],"agents":[]}}`)
	}, func(_ *Run, in struct{ A string }) (struct{ A string }, error) { return in, nil })
}
