package runtime_test

import (
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
)

func TestSiblingsPayAlikeForASystemPromptThatIsCountedOnce(t *testing.T) {
	count := abi.Request{Op: abi.OpCount, Chat: abi.Chat{Messages: []abi.Message{{Role: abi.RoleSystem, Content: strings.Repeat("Be brief. ", 2000)}}}}
	result := newRig(t, runtime.Options{}).run(within(abi.Limits{Parallel: 1}, "Agent"), delegate(task(nil, count), task(nil, count)))
	children := reply[[]abi.Result](t, result, 0)
	first, second := reply[abi.CountReply](t, children[0], 0), reply[abi.CountReply](t, children[1], 0)
	if first != second || first.Tokens < 4000 {
		t.Errorf("the siblings were told %d and %d tokens", first.Tokens, second.Tokens)
	}
	// Each has a seed of its own, so its code's fuel may differ a little.
	const counting = 1000 * 20_000
	if a, b := children[0].Usage.Fuel, children[1].Usage.Fuel; a < counting || max(a-b, b-a) > counting/10 {
		t.Errorf("the siblings used %d and %d units of fuel", a, b)
	}
}
