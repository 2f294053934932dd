package research

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/sdk"
)

type state int

const (
	pending state = iota
	useful
	empty
	failed
	skipped
)

type file struct {
	Path string `json:"path"`
	// Target is the file that Path links to, if it is a link.
	Target   string `json:"target"`
	attached *abi.Resource

	state state
	// reason and message say why the file failed or was skipped.
	reason, message string
	truncated       bool
	unsupported     int
	found           [][]finding
}

// list finds the workspace's files, and adds those attached to the brief.
func (s *survey) list() error {
	for _, resource := range s.run.Brief.Resources {
		if resource.Content != "" {
			s.files = append(s.files, &file{Path: resource.Name, attached: &resource})
		}
	}
	if holds(s.run, "Glob") {
		if err := s.listWorkspace(); err != nil {
			return err
		}
	} else if len(s.run.Brief.Resources) == 0 {
		return errors.New("there is nothing to read: name a folder with --dir, attach a file, or grant Glob and Read")
	}
	listed := map[string]bool{}
	for _, f := range s.files {
		listed[f.Path] = true
	}
	for _, resource := range s.run.Brief.Resources {
		if !listed[resource.Name] {
			s.files = append(s.files, &file{Path: resource.Name, state: skipped, reason: "no_text", message: "the brief names it, and carries no text for it"})
		}
	}
	return nil
}

func holds(run *sdk.Run, tool string) bool {
	return slices.ContainsFunc(run.Tools, func(held abi.ToolDef) bool { return held.Name == tool })
}

func (s *survey) listWorkspace() error {
	for args := json.RawMessage(`{"pattern":"**/*","limit":2000}`); args != nil; {
		reply, err := s.run.Tool("Glob", args)
		if err != nil {
			return err
		}
		var page struct {
			Files   []*file
			Skipped []struct{ Path, Reason string }
		}
		if err := json.Unmarshal(reply.Data, &page); err != nil {
			return err
		}
		s.files = append(s.files, page.Files...)
		for _, entry := range page.Skipped {
			s.files = append(s.files, &file{Path: entry.Path, state: skipped, reason: "unreadable", message: entry.Reason})
		}
		args = reply.Next
	}
	return nil
}

// globEscapes also hides parentheses, with which a name could pass for two grants.
var globEscapes = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`, "(", `\(`, ")", `\)`)

// task lets a reader see this file and no other.
func (f *file) task(parent abi.Brief) abi.Task {
	task := abi.Task{
		Agent: "reader", Limits: abi.Limits{Window: readerWindow},
		Brief: abi.Brief{Goal: parent.Goal, Facts: parent.Facts, Constraints: parent.Constraints, Common: parent.Common},
	}
	if f.attached != nil {
		task.Brief.Resources = []abi.Resource{*f.attached}
		return task
	}
	task.Brief.Input, _ = json.Marshal(readerInput{Path: f.Path})
	for _, path := range []string{f.Path, f.Target} {
		if path != "" {
			task.Allow = append(task.Allow, "Read(./"+globEscapes.Replace(path)+")")
		}
	}
	return task
}
