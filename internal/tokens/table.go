package tokens

import (
	"fmt"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/pkoukk/tiktoken-go"
	loader "github.com/pkoukk/tiktoken-go-loader"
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
	switch {
	case strings.ContainsFunc(token, func(r rune) bool { return r >= utf8.RuneSelf }):
		return kindOther
	case strings.Trim(token, "0123456789") == "":
		return kindDigits
	}
	if body := strings.TrimPrefix(token, " "); len(body) > 1 && strings.TrimFunc(body, unicode.IsLetter) != "" {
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
	encoder    *tiktoken.Tiktoken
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
	ranks, err := loader.NewOfflineLoader().LoadTiktokenBpe(name + ".tiktoken")
	if err != nil {
		return nil, err
	}
	bpe, err := tiktoken.NewCoreBPE(ranks, nil, pattern)
	if err != nil {
		return nil, err
	}
	kindByRank := make([]kind, len(ranks))
	for token, rank := range ranks {
		kindByRank[rank] = kindOf(token)
	}
	encoding := &tiktoken.Encoding{Name: name, PatStr: pattern, MergeableRanks: ranks}
	return &table{tiktoken.NewTiktoken(bpe, encoding, nil), kindByRank}, nil
}

// count must be given only what [parts] yields: it is quadratic on other text.
func (t *table) count(part string) tally {
	var size tally
	for _, rank := range t.encoder.EncodeOrdinary(part) {
		size.byKind[t.kindByRank[rank]]++
	}
	// An invalid byte travels in JSON as U+FFFD, which takes three.
	for _, r := range part {
		size.bytes += int64(utf8.RuneLen(r))
	}
	return size
}
