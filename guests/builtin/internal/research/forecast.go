package research

import "math"

// partFill is how much of its room a part takes on average, since it ends at a paragraph.
const partFill = 0.8

// A forecast tells what a reader will send for a text, from its length alone.
type forecast struct {
	layout
	whole   batch
	batches []batch
}

// A reading is the calls that one text takes.
type reading struct {
	calls, promptTokens int64
	// seenTokens is how much of the text is read.
	seenTokens int64
	oversize   bool
}

func (s *survey) forecast() (*forecast, error) {
	window, err := window(s.run, s.input.ReaderWindow)
	if err != nil {
		return nil, err
	}
	f := &forecast{layout: layout{run: s.run, instructions: withBrief(readerInstructions, s.readerBrief()), questions: s.questions, window: window}}
	if f.whole, err = f.measure(f.everyQuestion()); err != nil {
		return nil, err
	}
	f.batches, err = f.layout.batches(f.whole.questions)
	return f, err
}

// of follows the choices of [reader.read].
func (f *forecast) of(textTokens int64, mode oversize) reading {
	tightest := f.batches[0]
	replyRoom, textRoom := f.window-tightest.promptTokens-textTokens, float64(f.textRoom(tightest))
	oversize := replyRoom < hostsLeastReply
	parts, rounds := int64(1), int64(1)
	switch {
	case textTokens == 0:
		return reading{}
	case f.window-f.whole.promptTokens-textTokens >= f.leastReply(f.whole.questions):
		return reading{calls: 1, promptTokens: f.whole.promptTokens + textTokens, seenTokens: textTokens}
	case oversize && (mode == failOversize || textRoom == 0):
		return reading{oversize: true}
	case oversize && mode == truncateOversize:
		textTokens = int64(0.9 * textRoom)
	case mode == failOversize || mode == truncateOversize:
		if replyRoom < f.leastReply(tightest.questions) && len(tightest.questions) > 1 {
			rounds = 2
		}
	case float64(textTokens) > textRoom && textRoom > 0:
		parts = int64(math.Ceil(float64(textTokens) / (partFill * textRoom)))
	}
	r := reading{seenTokens: textTokens, oversize: oversize}
	for _, b := range f.batches {
		r.calls += rounds * parts
		r.promptTokens += rounds*textTokens + parts*b.promptTokens
	}
	return r
}
