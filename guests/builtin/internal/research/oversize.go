package research

import (
	"fmt"
	"strings"
)

// An oversize says what a reader does with a source that does not fit beside the questions.
type oversize string

// The default, "parts", reads all of it.
const (
	failOversize     oversize = "fail"
	truncateOversize oversize = "truncate"
)

// hostsLeastReply is the room for a reply without which the host sends no call.
const hostsLeastReply = 16

// read takes what is left of the document, in one call if it fits.
func (r *reader) read() error {
	all := r.everyQuestion()
	front, room, err := r.front(all)
	if err != nil {
		return err
	}
	if room >= r.leastReply(all) {
		return r.ask(front, all)
	}
	batches, err := r.batches(all)
	if err != nil {
		return err
	}
	if r.oversize != failOversize && r.oversize != truncateOversize {
		return r.readParts(batches)
	}
	// Questions that would crowd out any text are not held against this one.
	if len(batches) > 1 {
		if front, room, err = r.front(batches[0].questions); err != nil {
			return err
		}
	}
	switch {
	case room >= hostsLeastReply:
		return r.readTight(front, batches)
	case r.oversize == truncateOversize:
		return r.readFirstPart(batches)
	}
	return r.refuse(front, batches[0], room)
}

// front returns the rest of the document, or enough of it to overflow the
// window, and the room that it leaves for a reply.
func (r *reader) front(questions []int) (_ *part, room int64, err error) {
	for bytes := 8 * int(r.window); ; bytes *= 2 {
		if err := r.document.fill(bytes); err != nil {
			return nil, 0, err
		}
		text := r.document.text
		if room, err = r.replyRoom(text, questions); err != nil || room < 0 || r.document.next == nil {
			return &part{text, len(text)}, room, err
		}
	}
}

// readTight reads a text that only just fits, with fewer questions at once to make room for the reply.
func (r *reader) readTight(whole *part, batches []batch) error {
	for _, b := range batches {
		room, err := r.replyRoom(whole.text, b.questions)
		switch {
		case err != nil:
		case room >= r.leastReply(b.questions) || len(b.questions) == 1:
			err = r.ask(whole, b.questions)
		default:
			both := halves(b.questions)
			err = r.readTight(whole, []batch{{questions: both[0]}, {questions: both[1]}})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// refuse makes the call that cannot fit, since only the host can fail a run as
// window_exceeded. It does so before it spends anything.
func (r *reader) refuse(front *part, b batch, room int64) error {
	budget, err := r.run.Budget()
	if err == nil && budget.Window == r.window {
		_, err = r.run.Chat(r.chat(front.text, b.questions))
	}
	if err != nil {
		return err
	}
	return fmt.Errorf("%s and the questions take %d tokens or more, which leaves no room for a reply in the window of %d", r.document.name, r.window-room, r.window)
}

func (r *reader) readFirstPart(batches []batch) error {
	first, err := r.nextPart(batches, cutLate)
	if err != nil || first == nil {
		return err
	}
	if r.document.next != nil || strings.TrimSpace(r.document.text[len(first.text):]) != "" {
		r.cut = &shortfall{"oversize", fmt.Sprintf("it was read up to line %d", r.document.lastLine(first))}
	}
	return r.askEach(first, batches)
}

func (r *reader) readParts(batches []batch) error {
	for saved := 0; ; {
		part, err := r.nextPart(batches, cut)
		if err != nil || part == nil {
			return err
		}
		if err := r.askEach(part, batches); err != nil {
			return err
		}
		r.document.pass(part)
		// Checking evidence takes time in what has been read, so only news is worth a checkpoint.
		if answers, _ := flatten(r.found); len(answers) > saved {
			saved = len(answers)
			if err := r.run.Checkpoint(r.result()); err != nil {
				return err
			}
		}
	}
}

// nextPart fits the first batch, which leaves the least room.
func (r *reader) nextPart(batches []batch, end cutter) (*part, error) {
	return r.document.nextPart(end, func(text string) (float64, error) { return r.share(text, batches[0]) })
}

func (r *reader) askEach(p *part, batches []batch) error {
	for _, b := range batches {
		if err := r.ask(p, b.questions); err != nil {
			return err
		}
	}
	return nil
}
