package runtime

import "github.com/airlock/airlock/internal/tokens"

// familyKey finds, in a child's context, the family that launched it in this process.
type familyKey struct{}

// conversationWith lets children of one parent that run the same code count their
// system prompt, tools and forked history once between them. Each pays the fuel.
//
// Sharing goes no further, because a guest can time a count, and so test a guess at
// another's text. Here the other is its own code, which could signal through their budget.
func (g *gate) conversationWith(model *meteredModel) *tokens.Conversation {
	conversation := g.dialogue.with(model)
	if conversation.Shares() {
		return conversation
	}
	// A run that a tool starts has its caller's context, but is not of the family.
	if f, ok := g.ctx.Value(familyKey{}).(*family); ok && g.spec.Run == f.parent.spec.Run && g.spec.Account == f.parent.account {
		inherited := 0
		if g.spec.Fork != nil {
			inherited = len(g.spec.Fork.Messages)
		}
		conversation.Share(&f.preamble, codeOf(g.spec.Agent), inherited)
	}
	return conversation
}
