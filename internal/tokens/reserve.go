package tokens

// An allowance is room, in tokens, for what a server's chat template adds.
type allowance struct {
	// once is for a default system prompt, a date and the like.
	once int64
	// perItem is for the markers around each message, tool call and tool.
	perItem int64
	// withTools is for the instructions on how to call tools.
	withTools int64
}

var (
	usualAllowance  = allowance{once: 32, perItem: 4, withTools: 192}
	strictAllowance = allowance{once: 512, perItem: 32, withTools: 512}
)

func (a allowance) total(items int64, tools bool) int64 {
	n := a.once + items*a.perItem
	if tools {
		n += a.withTools
	}
	return n
}

// reserve returns [Count.Reserve] for a prompt of this size and number of
// messages, tool calls and tools.
func (c *Counter) reserve(size tally, items int64, tools bool) int64 {
	if c.exact && !c.strict {
		return size.tokens()
	}
	text, template := c.fit.ceiling(size)
	// No token is shorter than a byte, so this bounds the texts on any tokenizer
	// that does not first expand them. Only the template's part is assumed.
	byBytes := size.bytes + strictAllowance.total(items, tools) + template
	if c.strict {
		return byBytes
	}
	return min(byBytes, text+template+usualAllowance.total(items, tools))
}
