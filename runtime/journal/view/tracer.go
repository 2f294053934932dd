package view

import (
	"cmp"

	"github.com/airlock/airlock/abi"
)

const (
	// pieceBytes is long enough to be rare, and short enough to find where a text was cut.
	pieceBytes = 32
	// maxPieces bounds a tracer's memory, at about 32 MiB of text.
	maxPieces = 1 << 20
)

// A tracer finds stored texts in later messages, in time that is linear in both.
// It cuts each text into pieces, and slides a hash over each new message.
type tracer struct {
	followed []followed
	pieces   int
	// waiting has the pieces that have not been seen yet, by their hash.
	waiting map[uint64][]claim
	// lengths counts them by their length, and likely has a bit set for each hash.
	lengths [pieceBytes + 1]int
	likely  []uint64
}

type followed struct {
	*Stored
	forms [][]text
}

// A text is the state of each of its pieces.
type text []piece

type piece struct {
	bytes int
	// frame is the call that first had it. None can be frame 0, which nothing precedes.
	frame int
}

// A claim is the equal pieces of one text. Each needs an occurrence of its own,
// or the start of a repetitive text would pass for all of it.
type claim struct {
	owner  *piece
	pieces []*piece
}

const likelyBits = 23

func newTracer() *tracer {
	return &tracer{waiting: map[uint64][]claim{}, likely: make([]uint64, 1<<likelyBits/64)}
}

func likelyBit(hash uint64) (word, bit uint64) {
	return hash >> (64 - likelyBits) / 64, 1 << (hash >> (64 - likelyBits) % 64)
}

// follow returns nil for an item with no text.
func (t *tracer) follow(it item) *Stored {
	f := followed{Stored: &Stored{Kind: it.kind, Name: preview(it.name), Shown: Untraced}}
	size := 0
	for i, form := range it.forms {
		for _, raw := range form {
			if size += len(raw); i == 0 {
				f.Bytes = size
			}
		}
	}
	if size == 0 {
		return nil
	}
	if t.pieces+size/pieceBytes > maxPieces {
		return f.Stored
	}
	for _, form := range it.forms {
		var texts []text
		for _, raw := range form {
			if essence := essenceOf(raw); len(essence) > 0 {
				texts = append(texts, t.await(essence))
			}
		}
		f.forms = append(f.forms, texts)
	}
	t.followed = append(t.followed, f)
	return f.Stored
}

func (t *tracer) await(essence []byte) text {
	length := min(len(essence), pieceBytes)
	pieces := make(text, (len(essence)+length-1)/length)
	t.pieces += len(pieces)
	var previous uint64
	for i := range pieces {
		// The last piece reaches back to be as long as the others.
		end := min((i+1)*length, len(essence))
		hash := hashOf(essence[end-length : end])
		if pieces[i].bytes = end - i*length; pieces[i].bytes < length && hash == previous {
			pieces[i-1].bytes += pieces[i].bytes
			return pieces[:i]
		}
		claims := t.waiting[hash]
		if len(claims) == 0 || claims[len(claims)-1].owner != &pieces[0] {
			claims = append(claims, claim{owner: &pieces[0]})
		}
		own := &claims[len(claims)-1]
		own.pieces = append(own.pieces, &pieces[i])
		word, bit := likelyBit(hash)
		t.waiting[hash], previous = claims, hash
		t.likely[word] |= bit
		t.lengths[length]++
	}
	return pieces
}

// show looks through the messages that a call did not just carry over.
func (t *tracer) show(frame int, messages []abi.Message, changes []Change) {
	for i, message := range messages {
		if changes[i].Kind == kept || len(t.waiting) == 0 {
			continue
		}
		essence := essenceOf(message.Content)
		for _, call := range message.ToolCalls {
			essence = append(essence, essenceOf(call.Arguments)...)
		}
		for length := 1; length <= min(pieceBytes, len(essence)); length++ {
			if t.lengths[length] > 0 {
				t.scan(frame, essence, length)
			}
		}
	}
}

func (t *tracer) scan(frame int, essence []byte, length int) {
	// Two occurrences of one piece count only if they do not overlap.
	freeFrom := map[uint64]int{}
	for at, hash := range hashesOf(essence, length) {
		if word, bit := likelyBit(hash); t.likely[word]&bit == 0 {
			continue
		}
		claims := t.waiting[hash]
		if len(claims) == 0 || at < freeFrom[hash] {
			continue
		}
		left := claims[:0]
		for _, c := range claims {
			c.pieces[0].frame = frame
			if c.pieces = c.pieces[1:]; len(c.pieces) > 0 {
				left = append(left, c)
			}
		}
		if t.lengths[length] -= len(claims); len(left) == 0 {
			delete(t.waiting, hash)
		} else {
			t.waiting[hash], freeFrom[hash] = left, at+length
		}
	}
}

// conclude judges each item by the form of which most was seen.
func (t *tracer) conclude() {
	for _, f := range t.followed {
		f.Shown = Never
		for _, form := range f.forms {
			if share, first := shareOf(form); share > f.Share {
				f.Shown, f.Share, f.FirstFrame = Part, share, first
			}
		}
		if f.Share == 1 {
			f.Shown = Whole
		}
	}
}

func shareOf(form []text) (share float64, first int) {
	seen, all := 0, 0
	for _, pieces := range form {
		for i, p := range pieces {
			if all += p.bytes; p.frame > 0 {
				first = min(cmp.Or(first, p.frame), p.frame)
			}
			if p.frame > 0 || pieces.isSeam(i) {
				seen += p.bytes
			}
		}
	}
	return float64(seen) / float64(max(all, 1)), first
}

// isSeam reports whether a piece lies where a text was split between two calls.
func (t text) isSeam(i int) bool {
	return i > 0 && i < len(t)-1 && t[i-1].frame > 0 && t[i+1].frame > t[i-1].frame
}
