package research

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/builtin/internal/text"
	"github.com/airlock/airlock/guests/sdk"
)

type state int

const (
	pending state = iota
	fullyRead
	partlyRead
	failed
	skipped
)

type file struct {
	Path string `json:"path"`
	Size int64  `json:"size"`
	// Target is the file that Path links to, if it is a link.
	Target   string `json:"target"`
	attached *abi.Resource

	state state
	// reason and message say why the file was cut, failed or was skipped.
	reason, message string
	// limit and requested are those of an overrun.
	limit, requested float64
	unsupported      int
	found            [][]finding
}

// list finds the workspace's files, and adds those attached to the brief.
func (s *survey) list() error {
	for _, resource := range s.run.Brief.Resources {
		if resource.Content != "" || resource.Artifact {
			attached := &abi.Resource{Name: resource.Name, Content: resource.Content, Artifact: resource.Artifact}
			s.files = append(s.files, &file{Path: resource.Name, Size: max(resource.Bytes, int64(len(resource.Content))), attached: attached})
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
	wanted := s.input.Include
	if len(wanted) == 0 {
		wanted = []string{"*"}
	}
	included, err := s.matching("include", wanted)
	if err != nil {
		return err
	}
	excluded, err := s.matching("exclude", s.input.Exclude)
	if err != nil {
		return err
	}
	for _, path := range slices.Sorted(maps.Keys(included)) {
		if excluded[path] == nil {
			s.files = append(s.files, included[path])
		}
	}
	if len(s.files) == 0 && len(s.input.Include)+len(excluded) > 0 {
		return errors.New("include and exclude leave no file to read")
	}
	return nil
}

// matching reads patterns as .gitignore does: a name matches at any depth, and a folder stands for all in it.
func (s *survey) matching(field string, patterns []string) (map[string]*file, error) {
	found := map[string]*file{}
	for _, pattern := range patterns {
		glob := strings.TrimSuffix(pattern, "/")
		if !strings.Contains(glob, "/") {
			glob = "**/" + glob
		}
		err := s.eachPage("Glob", map[string]any{"pattern": glob + "/**", "limit": 2000}, func(reply abi.ToolReply) error {
			var page struct {
				Files   []*file
				Skipped []struct{ Path, Reason string }
			}
			err := json.Unmarshal(reply.Data, &page)
			for _, f := range page.Files {
				found[f.Path] = f
			}
			for _, entry := range page.Skipped {
				found[entry.Path] = &file{Path: entry.Path, state: skipped, reason: "unreadable", message: entry.Reason}
			}
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("list the files to %s (%q): %w", field, pattern, err)
		}
	}
	return found, nil
}

func (s *survey) eachPage(tool string, args any, take func(abi.ToolReply) error) error {
	for {
		s.pages++
		reply, err := s.run.Tool(tool, args)
		if err == nil {
			err = take(reply)
		}
		if err != nil || reply.Next == nil {
			return err
		}
		args = reply.Next
	}
}

// globEscapes also hides parentheses, with which a name could pass for two grants.
var globEscapes = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`, "(", `\(`, ")", `\)`)

func (s *survey) readerBrief() abi.Brief {
	own := s.run.Brief
	// The questions go whole in the input, which need not fit a window.
	return abi.Brief{Goal: text.Clip(oneLine(own.Goal), 100), Facts: own.Facts, Constraints: own.Constraints, Common: own.Common}
}

// task lets a reader see this file and no other.
func (s *survey) task(f *file) abi.Task {
	task := abi.Task{Agent: "reader", Limits: abi.Limits{Window: s.input.ReaderWindow}, Brief: s.readerBrief()}
	input := readerInput{Questions: s.questions, Window: s.input.ReaderWindow, Oversize: s.input.Oversize}
	if f.attached != nil {
		task.Brief.Resources = []abi.Resource{*f.attached}
		task.Brief.Input, _ = abi.Encode(input)
		return task
	}
	input.Path = f.Path
	task.Brief.Input, _ = abi.Encode(input)
	for _, path := range []string{f.Path, f.Target} {
		if path != "" {
			task.Allow = append(task.Allow, "Read(./"+globEscapes.Replace(path)+")")
		}
	}
	return task
}
