package loop

import (
	"fmt"
	"strings"

	"github.com/airlock/airlock/abi"
)

// An attachment is a resource that is too large for the first message.
type attachment struct {
	abi.Resource
	// seen is how far it has been shown without a gap, and next is where the last part ended.
	seen, next int
	// start is where the parts begin that the model has yet to be sent.
	start int
}

func (t *toolbox) attachment(name string) *attachment {
	for _, a := range t.attachments {
		if a.Name == name {
			return a
		}
	}
	return nil
}

// takeBackParts is for parts that were cut before the model saw them.
func (t *toolbox) takeBackParts() {
	for _, a := range t.attachments {
		a.seen, a.next = min(a.seen, a.start), min(a.next, a.start)
	}
}

func (l *loop) readAttachment(call abi.ToolCall, room int) (string, error) {
	var args struct {
		Name   string
		Offset *int
	}
	if err := argumentsOf(call, &args); err != nil {
		return "", err
	}
	a := l.toolbox.attachment(args.Name)
	if a == nil {
		return "", fmt.Errorf("there is no attachment named %q", clip(args.Name, 200))
	}
	if args.Offset != nil {
		a.next = runeStart(a.Content, min(max(*args.Offset, 0), len(a.Content)))
	}
	const noteBytes = 100
	start := a.next
	a.start = min(a.start, start)
	a.next = runeStart(a.Content, min(start+room-noteBytes, len(a.Content)))
	// Dense text has more tokens than its bytes suggest.
	for most := int64(room / 3); a.next-start > noteBytes && l.tokensOf(a.Content[start:a.next], most) > most; {
		a.next = runeStart(a.Content, start+(a.next-start)*2/3)
	}
	if lineEnd := strings.LastIndexByte(a.Content[start:a.next], '\n'); a.next < len(a.Content) && lineEnd > (a.next-start)/2 {
		a.next = start + lineEnd + 1
	}
	if start <= a.seen {
		a.seen = max(a.seen, a.next)
	}
	note := "That is the end."
	if a.next < len(a.Content) {
		note = "Call again for more."
	}
	return fmt.Sprintf("%s\n[Bytes %d to %d of %d. %s]", a.Content[start:a.next], start, a.next, len(a.Content), note), nil
}
