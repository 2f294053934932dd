package tokens

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/pkoukk/tiktoken-go"
)

// These patterns are part of each encoding's definition. tiktoken-go gives them
// out only through its process-wide loader, which downloads by default and
// belongs to the program that embeds us.
const (
	contraction = `(?i:'s|'t|'re|'ve|'m|'ll|'d)`
	wordPrefix  = `[^\r\n\p{L}\p{N}]?`
	upper       = `[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]`
	lower       = `[\p{Ll}\p{Lm}\p{Lo}\p{M}]`
	blanks      = `\s*[\r\n]+|\s+(?!\S)|\s+`

	cl100kPattern = contraction + `|` + wordPrefix + `\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|` + blanks
	o200kPattern  = wordPrefix + upper + `*` + lower + `+` + contraction + `?|` +
		wordPrefix + upper + `+` + lower + `*` + contraction + `?|` +
		`\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n/]*|` + blanks
)

var (
	cl100k = lazyTable(tiktoken.MODEL_CL100K_BASE, cl100kPattern)
	o200k  = lazyTable(tiktoken.MODEL_O200K_BASE, o200kPattern)
)

// A kind is a class of tokens on which other tokenizers differ from ours by a
// factor of its own.
type kind uint8

const (
	kindASCII kind = iota
	// Many tokenizers spend a token on each digit, where ours take three at once.
	kindDigits
	// Chinese costs half of our count on one tokenizer, and twice it on another.
	kindOther
	// Ours have one token for clusters such as ".Name" and ") {\n", which are
	// common in code. Small vocabularies take them apart.
	kindCluster
	kinds
)

func kindOf(token string) kind {
	body := strings.TrimPrefix(token, " ")
	digits, letters := len(body) == len(token), true
	for _, b := range []byte(body) {
		if b >= utf8.RuneSelf {
			return kindOther
		}
		digits = digits && '0' <= b && b <= '9'
		letters = letters && unicode.IsLetter(rune(b))
	}
	switch {
	case digits:
		return kindDigits
	case len(body) > 1 && !letters:
		return kindCluster
	}
	return kindASCII
}

// A tally is the size of some text.
type tally struct {
	byKind [kinds]int64
	// bytes is the length as a server receives it.
	bytes int64
}

func (t tally) tokens() int64 {
	var total int64
	for _, n := range t.byKind {
		total += n
	}
	return total
}

func (t *tally) add(other tally) {
	for k, n := range other.byKind {
		t.byKind[k] += n
	}
	t.bytes += other.bytes
}

// A table is a loaded encoding.
type table struct {
	encoder    *tiktoken.Tiktoken // which cannot decode
	ranks      map[string]int
	kindByRank []kind
}

func lazyTable(name, pattern string) func() *table {
	return sync.OnceValue(func() *table {
		t, err := loadTable(name, pattern)
		if err != nil {
			// The tables are compiled in, so only a broken build comes here.
			panic(fmt.Sprintf("tokens: loading %s: %v", name, err))
		}
		return t
	})
}

func loadTable(name, pattern string) (*table, error) {
	tokens, err := readVocabulary(name)
	if err != nil {
		return nil, err
	}
	t := &table{ranks: make(map[string]int, len(tokens)), kindByRank: make([]kind, len(tokens))}
	// NewCoreBPE keeps the map, and inverts and sorts what it finds there, which
	// serves only decoding. So the map is filled afterwards.
	bpe, err := tiktoken.NewCoreBPE(t.ranks, nil, pattern)
	if err != nil {
		return nil, err
	}
	for rank, token := range tokens {
		t.ranks[token], t.kindByRank[rank] = rank, kindOf(token)
	}
	t.encoder = tiktoken.NewTiktoken(bpe, nil, nil)
	// Without its ranks, tiktoken would count every byte as a token.
	if len(t.encoder.EncodeOrdinary("hello world")) != 2 {
		return nil, errors.New("tiktoken does not use the ranks that it was given")
	}
	return t, nil
}

// count must be given only what [parts] yields: it is quadratic on other text.
//
// Most text between two seams is one token, and looking that up is far quicker
// than tiktoken's pattern. tiktoken gets what lies between those tokens.
func (t *table) count(part string) tally {
	var size tally
	counted, start, previous := 0, 0, space
	encodeTo := func(end int) {
		if counted < end {
			for _, rank := range t.encoder.EncodeOrdinary(part[counted:end]) {
				size.byKind[t.kindByRank[rank]]++
			}
		}
	}
	seamAt := func(end int) {
		if rank, found := t.ranks[part[start:end]]; found && staysWhole(part[start:end]) {
			encodeTo(start)
			size.byKind[t.kindByRank[rank]]++
			counted = end
		}
		start = end
	}
	for i, r := range part {
		current := classOf(r)
		if isSeam(previous, current) {
			seamAt(i)
		}
		previous = current
		// An invalid byte travels in JSON as U+FFFD, which takes three.
		size.bytes += int64(utf8.RuneLen(r))
	}
	seamAt(len(part))
	encodeTo(len(part))
	return size
}

// staysWhole reports whether tiktoken's pattern leaves a token in one piece.
// It splits a few of o200k's, such as "\n//" and " I'", which all end in these ways.
func staysWhole(token string) bool {
	last := token[len(token)-1]
	return last != '/' && last != '\'' && (last < 'A' || last > 'Z') && utf8.ValidString(token)
}
