package main

import (
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/sdk/sdktest"
)

func TestTheModelSeesWhatIsAttached(t *testing.T) {
	echo := &sdktest.Host{Model: func(chat abi.Chat) abi.Message { return abi.Message{Content: chat.Messages[1].Content} }}
	brief := abi.Brief{Goal: "When is lunch?", Resources: []abi.Resource{{Name: "menu", Content: "Lunch is at noon."}}}
	if result := sdktest.Run(echo, answer, brief); !strings.Contains(result.Conclusion, "noon") {
		t.Errorf("got %+v", result)
	}
}

func TestNoAnswerIsEmpty(t *testing.T) {
	host := &sdktest.Host{Model: sdktest.Says("NONE")}
	if result := sdktest.Run(host, answer, abi.Brief{Goal: "Who is the captain?"}); result.Status != abi.Empty {
		t.Errorf("got %+v", result)
	}
}
