package tokens

import "crypto/sha256"

// blockTexts is the mean number of texts in a block.
const blockTexts = 16

// A pass adds up one prompt. After an error it does no more work.
type pass struct {
	*Conversation
	work  func(bytes int64) error
	total tally
	err   error

	// Texts that the conversation has no room for are new in every prompt, but need
	// not be counted anew. They are remembered by the block. A text's own digest
	// says whether it ends one, so a change to the prompt spoils only the block it is in.
	block      []string
	blockKeys  []byte
	usedBlocks map[digest]tally
}

// add takes texts that may be looked up in shared, and the tokens around them.
func (p *pass) add(shared *share, framing int64, texts ...string) {
	p.total.byKind[kindASCII] += framing
	for _, text := range texts {
		if p.err == nil && text != "" {
			p.addText(shared, text)
		}
	}
}

func (p *pass) addText(shared *share, text string) {
	key := digestOf(text)
	entry, known := p.known[key]
	if !known && len(p.known) >= maxRemembered {
		p.block, p.blockKeys = append(p.block, text), append(p.blockKeys, key[:]...)
		if key[0]%blockTexts == 0 {
			p.endBlock()
		}
		return
	}
	if !known {
		size, counted := shared.find(key)
		if entry.size = p.workOn(size, counted, text); p.err != nil {
			return
		}
		shared.keep(key, entry.size)
	}
	entry.lastTurn = p.turn
	p.known[key] = entry
	p.total.add(entry.size)
}

func (p *pass) endBlock() {
	if len(p.block) == 0 || p.err != nil {
		return
	}
	key := digest(sha256.Sum256(p.blockKeys))
	size, counted := p.blocks[key]
	size = p.workOn(size, counted, p.block...)
	p.total.add(size)
	if p.usedBlocks == nil {
		p.usedBlocks = make(map[digest]tally, len(p.blocks))
	}
	if len(p.usedBlocks) < maxRemembered {
		p.usedBlocks[key] = size
	}
	p.block, p.blockKeys = p.block[:0], p.blockKeys[:0]
}

// workOn returns the size of new texts. It reports the same work whether or not they are counted already.
func (p *pass) workOn(size tally, counted bool, texts ...string) tally {
	for _, text := range texts {
		for part := range parts(text) {
			if p.work != nil {
				if p.err = p.work(int64(len(part))); p.err != nil {
					return tally{}
				}
			}
			if !counted {
				size.add(p.counter.table().count(part))
			}
		}
	}
	return size
}
