package display

import (
	"encoding/json"

	"github.com/mattn/go-runewidth"

	"github.com/airlock/airlock/abi"
)

// A label tells siblings apart, which mostly share a goal and differ in a file.
type label struct {
	text string
	// isPath says that its end matters most.
	isPath bool
}

// maxPathWidth is above any path's, and bounds what a guest can pass off as one.
const maxPathWidth = 4096

func labelOf(brief *abi.Brief) label {
	var input struct{ Path string }
	switch {
	case json.Unmarshal(brief.Input, &input) == nil && input.Path != "":
		return label{label{clip(input.Path, maxPathWidth), true}.fit(labelWidth), true}
	case brief.Goal == "":
		return label{text: clip(string(brief.Input), labelWidth)}
	case len(brief.Resources) == 1:
		return label{text: clip(brief.Resources[0].Name+": "+brief.Goal, labelWidth)}
	}
	return label{text: clip(brief.Goal, labelWidth)}
}

func (l label) fit(width int) string {
	if excess := runewidth.StringWidth(l.text) - width; l.isPath && excess > 0 {
		return runewidth.TruncateLeft(l.text, excess+1, "…")
	}
	return runewidth.Truncate(l.text, width, "…")
}
