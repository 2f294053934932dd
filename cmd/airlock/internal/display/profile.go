package display

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/mattn/go-runewidth"

	"github.com/airlock/airlock/abi"
)

// A Profile says what an agent is and asks for.
type Profile struct {
	Name        string `json:"name"`
	Version     string `json:"version,omitempty"`
	Description string `json:"description"`
	Kind        string `json:"kind,omitempty"`
	Origin      string `json:"origin"`
	Path        string `json:"path,omitempty"`
	// Signer is nil unless it is a signed module. Pinned and AgentID are those of a pulled one.
	Signer  *Signer `json:"signer,omitempty"`
	Pinned  string  `json:"pinned,omitempty"`
	AgentID string  `json:"agent_id,omitempty"`
	// NotPulled says that it is in a registry alone, so that nothing more is known of it.
	NotPulled bool `json:"not_pulled,omitempty"`
	// Tools is ["*"] for an agent that asks for whatever it is granted. Meanings has words for each.
	Tools           []string        `json:"tools"`
	Meanings        []string        `json:"-"`
	PassOn          []string        `json:"pass_on,omitempty"`
	DisallowedTools []string        `json:"disallowed_tools,omitempty"`
	Model           string          `json:"model,omitempty"`
	MaxTurns        int             `json:"max_turns,omitempty"`
	Limits          abi.Limits      `json:"limits,omitzero"`
	InputSchema     json.RawMessage `json:"input_schema,omitempty"`
	OutputSchema    json.RawMessage `json:"output_schema,omitempty"`
	// Granted is what the settings give it, and Flags would give the rest.
	Granted []string `json:"granted,omitempty"`
	Flags   string   `json:"flags,omitempty"`
	// CanLeak says that it or its children ask both to read private data and to send data out.
	CanLeak  bool     `json:"can_leak"`
	Warnings []string `json:"warnings"`
	Error    string   `json:"error,omitempty"`
}

// Write describes the agent in plain words.
func (p Profile) Write(w io.Writer) error {
	var asks, facts []string
	width := 0
	for _, tool := range p.Tools {
		width = min(max(width, runewidth.StringWidth(line(tool))), 32)
	}
	for i, tool := range p.Tools {
		asks = append(asks, "  "+runewidth.FillRight(line(tool), width)+"  "+line(p.Meanings[i]))
	}
	if len(asks) == 0 {
		asks = []string{"  use no tool at all"}
	}
	fact := func(label, value string) {
		if value != "" && value != "0" && value != "{}" {
			facts = append(facts, label+": "+line(value))
		}
	}
	limits, _ := json.Marshal(p.Limits)
	if p.Kind == "wasm" && p.Path != "" {
		fact("Signed by", p.Signer.String())
	}
	fact("Version by digest", p.Pinned)
	fact("It passes on to children", strings.Join(p.PassOn, ", "))
	fact("It gives up", strings.Join(p.DisallowedTools, ", "))
	fact("Model alias", p.Model)
	fact("Most turns", fmt.Sprint(p.MaxTurns))
	fact("Its own limits", string(limits))
	fact("Input", string(p.InputSchema))
	fact("Output", string(p.OutputSchema))
	fact("Your settings grant it", strings.Join(p.Granted, ", "))
	fact("It gets only what you grant. For all that it asks, add", p.Flags)
	_, err := io.WriteString(w, paragraphs(
		line(fmt.Sprintf("%s %s (%s, %s)", p.Name, p.Version, p.Kind, p.place()))+"\n"+line(p.Description),
		"It asks to:\n"+strings.Join(asks, "\n"), strings.Join(facts, "\n"), list("Warnings", p.Warnings)))
	return err
}

func (p Profile) place() string {
	if p.Path == "" {
		return p.Origin
	}
	return p.Path
}

// Profiles lists agents, a few lines each.
func Profiles(w io.Writer, profiles []Profile) error {
	var entries []string
	for _, p := range profiles {
		lines := []string{line(p.Name + " (" + p.place() + ")")}
		switch {
		case p.Error != "":
			lines = append(lines, "Cannot be used: "+line(p.Error))
		case p.NotPulled:
			lines = append(lines, "Not pulled yet. Its first run does that, as does 'airlock pull'.")
		default:
			lines = append(lines, clip(p.Description, 200), "Asks to: "+clip(strings.Join(p.Meanings, "; "), 400))
		}
		for _, warning := range p.Warnings {
			lines = append(lines, "Warning: "+line(warning))
		}
		entries = append(entries, strings.Join(lines, "\n  "))
	}
	_, err := io.WriteString(w, paragraphs(entries...))
	return err
}
