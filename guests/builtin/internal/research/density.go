package research

import (
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/builtin/internal/text"
)

const (
	sampledFiles = 64
	sampleLines  = 24
	sampleBytes  = 4 << 10
)

// A density is the tokens that a byte takes, which differs severalfold between languages.
type density struct {
	mean    float64
	sampled map[*file]float64
	// textless files are binary or blank.
	textless map[*file]bool
}

func (d density) tokens(f *file) int64 {
	perByte, known := d.sampled[f]
	if d.textless[f] {
		return 0
	} else if !known {
		perByte = d.mean
	}
	return int64(perByte*float64(f.Size) + 0.999)
}

// density counts the first lines of some files, at even steps through the folder's bytes.
func (s *survey) density(files []*file, budget abi.Limits) (d density, err error) {
	// The text is counted, and shown to no model.
	searchable := holds(s.run, "Grep") && holdsEnough(budget.ToolCalls, int64(min(len(files), sampledFiles)+len(files)/100+1))
	if d.sampled = map[*file]float64{}; searchable {
		d.textless = s.textless(files)
	}
	var total, passed, next int64
	for _, f := range files {
		if !d.textless[f] {
			total += f.Size
		}
	}
	var weighed, weights float64
	for _, f := range files {
		if d.textless[f] {
			continue
		}
		if passed += f.Size; passed <= next && len(files) > sampledFiles {
			continue
		}
		// It stands for the bytes since the last sample.
		step := total/sampledFiles + 1
		weight := float64(f.Size)
		if len(files) > sampledFiles {
			steps := (passed-next-1)/step + 1
			weight, next = float64(steps), next+steps*step
		}
		if sample := s.sample(f, searchable); sample != "" {
			tokens, err := s.count(sample)
			if err != nil {
				return d, err
			}
			d.sampled[f] = float64(tokens) / float64(len(sample))
			weighed, weights = weighed+weight*d.sampled[f], weights+weight
		}
	}
	if weights > 0 {
		d.mean = weighed / weights
		return d, nil
	}
	tokens, err := s.count(s.run.Brief.Goal)
	d.mean = float64(tokens) / float64(len(s.run.Brief.Goal))
	return d, err
}

// textless finds the files in which Grep sees no text, and none if it cannot search.
func (s *survey) textless(files []*file) map[*file]bool {
	byPath, textless := map[string]*file{}, map[*file]bool{}
	for _, f := range files {
		if f.attached == nil {
			byPath[f.Path], textless[f] = f, true
		}
	}
	if s.eachPage("Grep", map[string]any{"pattern": `\S`}, func(reply abi.ToolReply) error {
		for line := range strings.Lines(reply.Text) {
			delete(textless, shownFile(byPath, strings.TrimSuffix(line, "\n")))
		}
		return nil
	}) != nil {
		return nil
	}
	return textless
}

func (s *survey) sample(f *file, searchable bool) string {
	if f.attached != nil {
		return text.Clip(f.attached.Content, sampleBytes)
	} else if !searchable {
		return ""
	}
	reply, _ := s.run.Tool("Grep", map[string]any{"pattern": "^", "path": "./" + f.Path, "output_mode": "content", "-n": false, "head_limit": sampleLines})
	var sample strings.Builder
	for line := range strings.Lines(reply.Text) {
		if line, shown := strings.CutPrefix(line, f.Path+":"); shown {
			line, _, _ = strings.Cut(line, " [Part of a long line")
			sample.WriteString(line)
		}
	}
	return text.Clip(sample.String(), sampleBytes)
}

// count returns the tokens of a text, without those that frame it.
func (s *survey) count(sample string) (int64, error) {
	frame, err := s.run.Count(conversation("", "", 0))
	if err != nil {
		return 0, err
	}
	framed, err := s.run.Count(conversation("", sample, 0))
	return framed - frame, err
}
