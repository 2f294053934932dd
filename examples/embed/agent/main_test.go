package main

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/sdk/sdktest"
)

func TestTheModelSeesTheHandbook(t *testing.T) {
	host := &sdktest.Host{
		Tools: map[string]func(json.RawMessage) (abi.ToolReply, error){
			"handbook": func(json.RawMessage) (abi.ToolReply, error) { return abi.ToolReply{Text: "Lunch is at noon."}, nil },
		},
		Model: func(chat abi.Chat) abi.Message { return abi.Message{Content: chat.Messages[1].Content} },
	}
	if result := sdktest.Run(host, answer, abi.Brief{Goal: "When is lunch?"}); !strings.Contains(result.Conclusion, "noon") {
		t.Errorf("got %+v", result)
	}
}
