package runtime

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
)

// watchFor remembers raw output, to tell whether the result repeats it.
func (g *gate) watchFor(texts ...string) error {
	for _, text := range texts {
		if err := g.hold(g.probe.Add(text)); err != nil {
			return err
		}
	}
	return nil
}

func (g *gate) leaksProcess(x *exchange, result *abi.Result) (bool, error) {
	if g.probe.Empty() {
		return false, nil
	}
	if err := x.burn(int64(len(x.Result)) * 4 * searchFuelPerByte); err != nil {
		return false, err
	}
	return slices.ContainsFunc(contentTexts(*result), g.probe.Finds), nil
}

// contentTexts joins the items of each list, so that a dump is found even with an item for each line.
func contentTexts(result abi.Result) []string {
	texts := []string{
		result.Conclusion, string(result.Output), stringsIn(result.Output),
		strings.Join(slices.Concat(result.Assumptions, result.Uncertainties, result.Questions), ""),
	}
	for _, item := range result.Evidence {
		texts = append(texts, item.Quote)
	}
	return texts
}

func stringsIn(value json.RawMessage) string {
	var all strings.Builder
	for decoder := json.NewDecoder(bytes.NewReader(value)); ; {
		token, err := decoder.Token()
		if err != nil {
			return all.String()
		}
		text, _ := token.(string)
		all.WriteString(text)
	}
}
