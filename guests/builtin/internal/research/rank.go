package research

import (
	"cmp"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/airlock/airlock/abi"
)

// Each term is one search of the folder, so a larger folder gets fewer of them.
const (
	searchBytes = 128 << 20
	openBytes   = 4 << 10
	fewestTerms = 8
	mostTerms   = 400
)

const (
	// stemRunes lets "designed" find "designer".
	stemRunes = 6
	// nameUses is how many lines of its text a term in a file's name is worth.
	nameUses = 3
	// These two are BM25's usual parameters.
	saturation   = 1.2
	lengthEffect = 0.75
)

// A ranking weighs files by BM25, from their names and from how many of their lines hold each term.
type ranking struct {
	*survey
	// asked holds each question's terms.
	asked  [][]string
	byPath map[string]*file
	names  map[*file]string
	bytes  int64
	// lines holds the result of each search.
	lines map[string]map[*file]int
}

func (s *survey) ranking() *ranking {
	r := &ranking{survey: s, byPath: map[string]*file{}, names: map[*file]string{}, lines: map[string]map[*file]int{}}
	for _, f := range s.queue() {
		if f.attached == nil {
			r.byPath[f.Path], r.names[f] = f, strings.ToLower(f.Path)
			r.bytes += f.Size
		}
	}
	for _, question := range s.questions {
		r.asked = append(r.asked, stems(question))
	}
	return r
}

// rank puts attachments first, and then the best file of each question before the second best of any.
func (s *survey) rank() error {
	budget, err := s.run.Budget()
	if err != nil {
		return err
	}
	r := s.ranking()
	for _, term := range r.searched(budget) {
		if r.lines[term], err = r.countLines(term); err != nil {
			s.run.Log(abi.LogEntry{Step: "search the files to rank them", Status: "failed", Detail: err.Error()})
			break
		}
	}
	best, sum := r.relevance()
	for _, f := range s.files {
		if f.attached != nil {
			best[f] = math.Inf(1)
		}
	}
	slices.SortStableFunc(s.files, func(a, b *file) int { return cmp.Or(cmp.Compare(best[b], best[a]), cmp.Compare(sum[b], sum[a])) })
	return nil
}

// stems are a question's terms, the longest first, since those tend to be the rarest.
func stems(question string) (stems []string) {
	words := slices.SortedFunc(maps.Keys(termsFrom(question, 3)), func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	seen := map[string]bool{}
	for _, word := range words {
		runes := []rune(word)
		if stem := string(runes[:min(len(runes), stemRunes)]); !seen[stem] {
			seen[stem], stems = true, append(stems, stem)
		}
	}
	return stems
}

// searched takes a term from each question in turn, for at most a tenth of the tool calls.
func (r *ranking) searched(budget abi.Limits) (terms []string) {
	files := int64(len(r.byPath))
	if files < 2 || !holds(r.run, "Grep") {
		return nil
	}
	allowed := min(max(searchBytes/(r.bytes+openBytes*files), fewestTerms), mostTerms)
	if budget.ToolCalls != 0 {
		// A page names some hundreds of files.
		allowed = min(allowed, budget.ToolCalls/10/(1+files/200))
	}
	for turn := range allowed {
		for _, asked := range r.asked {
			if turn < int64(len(asked)) && int64(len(terms)) < allowed && !slices.Contains(terms, asked[turn]) {
				terms = append(terms, asked[turn])
			}
		}
	}
	return terms
}

func (r *ranking) countLines(term string) (map[*file]int, error) {
	pattern := regexp.QuoteMeta(term)
	// RE2 knows the ends of ASCII words only. A short term must be a whole one.
	if utf8.RuneCountInString(term) == len(term) && len(term) <= 3 {
		pattern = `\b` + pattern + `\b`
	}
	lines := map[*file]int{}
	args := map[string]any{"pattern": pattern, "output_mode": "count", "-i": strings.ToUpper(term) != term}
	return lines, r.eachPage("Grep", args, func(reply abi.ToolReply) error {
		for line := range strings.Lines(reply.Text) {
			colon := max(strings.LastIndexByte(line, ':'), 0)
			if f := shownFile(r.byPath, line[:colon]); f != nil {
				lines[f], _ = strconv.Atoi(strings.TrimSpace(line[colon+1:]))
			}
		}
		return nil
	})
}

// shownFile finds a path as Grep shows it, which is in quotes if it holds a control character.
func shownFile(byPath map[string]*file, shown string) *file {
	if path, err := strconv.Unquote(shown); err == nil && byPath[shown] == nil {
		return byPath[path]
	}
	return byPath[shown]
}

// relevance scores each file as a share of each question's best, and returns its highest share and their sum.
func (r *ranking) relevance() (best, sum map[*file]float64) {
	best, sum = map[*file]float64{}, map[*file]float64{}
	weights := map[string]map[*file]float64{}
	for _, terms := range r.asked {
		scores, top := map[*file]float64{}, 0.0
		for _, term := range terms {
			if weights[term] == nil {
				weights[term] = r.weigh(term)
			}
			for f, weight := range weights[term] {
				scores[f] += weight
				top = max(top, scores[f])
			}
		}
		for f, score := range scores {
			best[f], sum[f] = max(best[f], score/top), sum[f]+score/top
		}
	}
	return best, sum
}

func (r *ranking) weigh(term string) map[*file]float64 {
	weights, meanBytes := map[*file]float64{}, max(float64(r.bytes)/float64(len(r.names)), 1)
	for f, name := range r.names {
		uses := float64(r.lines[term][f])
		if strings.Contains(name, term) {
			uses += nameUses
		}
		if uses > 0 {
			weights[f] = uses / (uses + saturation*(1-lengthEffect+lengthEffect*float64(f.Size)/meanBytes))
		}
	}
	with := float64(len(weights))
	rarity := math.Log(1 + (float64(len(r.names))-with+0.5)/(with+0.5))
	for f := range weights {
		weights[f] *= rarity
	}
	return weights
}
