package research

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/sdk"
)

const readerWindow = 4000

// A survey is the state of one research run.
type survey struct {
	run       *sdk.Run
	questions []string
	files     []*file
	// unweighed counts the questions whose findings the model could not compare.
	unweighed int
}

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
	found           [][]finding
}

// list finds the workspace's files, and adds those attached to the brief.
func (s *survey) list() error {
	for _, resource := range s.run.Brief.Resources {
		if resource.Content != "" {
			s.files = append(s.files, &file{Path: resource.Name, attached: &resource})
		}
	}
	if !slices.ContainsFunc(s.run.Tools, func(tool abi.ToolDef) bool { return tool.Name == "Glob" }) {
		if len(s.files) > 0 {
			return nil
		}
		return errors.New("there is nothing to read: name a folder with --dir, or grant Glob and Read")
	}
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

// readAll keeps only a few readers queued, so that it can stop when the budget does.
func (s *survey) readAll() error {
	budget, err := s.run.Budget()
	if err != nil {
		return err
	}
	queue := slices.DeleteFunc(slices.Clone(s.files), func(f *file) bool { return f.state != pending })
	if allowed := int(max(budget.Children, 0)); budget.Children != 0 && len(queue) > allowed {
		giveUp(queue[allowed:], &abi.Failure{Reason: abi.CallsExceeded, Message: "no child was left for it", Setting: "children"})
		queue = queue[:allowed]
	}
	reading := map[int]*file{}
	for done, nextCheckpoint := 0, 1; len(queue)+len(reading) > 0; done++ {
		batch := queue[:min(len(queue), 2*int(max(budget.Parallel, 1))-len(reading))]
		if err := s.spawn(batch, reading); err != nil {
			return err
		}
		queue = queue[len(batch):]
		handle, result, err := s.run.Wait()
		if err != nil {
			return err
		}
		s.record(reading[handle], result)
		delete(reading, handle)
		if stop, err := s.mustStop(result.Failure); err != nil {
			return err
		} else if stop {
			giveUp(queue, result.Failure)
			queue = nil
		}
		// At growing intervals, so that all checkpoints together take linear time.
		if done+1 >= nextCheckpoint {
			nextCheckpoint += nextCheckpoint/4 + 1
			if err := s.run.Checkpoint(s.report(s.findings())); err != nil {
				return err
			}
		}
	}
	return nil
}

var globEscapes = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`)

func (s *survey) spawn(files []*file, reading map[int]*file) error {
	tasks := make([]abi.Task, len(files))
	for i, f := range files {
		parent := s.run.Brief
		task := abi.Task{
			Agent: "reader", Limits: abi.Limits{Window: readerWindow},
			Brief: abi.Brief{Goal: parent.Goal, Facts: parent.Facts, Constraints: parent.Constraints, Common: parent.Common},
		}
		if f.attached != nil {
			task.Brief.Resources = []abi.Resource{*f.attached}
		} else {
			task.Brief.Input, _ = json.Marshal(readerInput{Path: f.Path})
			task.Allow = []string{"Read(" + globEscapes.Replace(f.Path) + ")"}
		}
		if f.Target != "" {
			task.Allow = append(task.Allow, "Read("+globEscapes.Replace(f.Target)+")")
		}
		tasks[i] = task
	}
	handles, err := s.run.Spawn(tasks...)
	for i, handle := range handles {
		reading[handle] = files[i]
	}
	return err
}

// mustStop reports whether every later reader would fail as this one did.
func (s *survey) mustStop(failure *abi.Failure) (bool, error) {
	if failure == nil {
		return false, nil
	}
	switch failure.Reason {
	case abi.TokensExceeded, abi.CostExceeded, abi.CallsExceeded, abi.FuelExhausted:
		return true, nil
	case abi.ModelError:
		// If the server is down, this call ends the whole run with the host's own
		// account of it, and no further file sits through its retries.
		probe := conversation("Reply with OK.", "Are you there?", 1)
		if fits, err := affordable(s.run, probe); !fits {
			return false, err
		}
		_, err := s.run.Chat(probe)
		return false, err
	}
	return false, nil
}

func giveUp(files []*file, cause *abi.Failure) {
	for _, f := range files {
		f.state, f.reason, f.message = failed, string(cause.Reason), "it was not started (setting: "+cause.Setting+")"
	}
}

// record files a reader's result. One that failed may still have found something.
func (s *survey) record(f *file, result abi.Result) {
	var output readerOutput
	_ = json.Unmarshal(result.Output, &output)
	for _, a := range output.Answers {
		if a.Question < 0 || a.Question >= len(s.questions) || a.Evidence < 0 || a.Evidence >= len(result.Evidence) {
			continue
		}
		if f.found == nil {
			f.found = make([][]finding, len(s.questions))
		}
		f.found[a.Question] = append(f.found[a.Question], finding{a.Answer, result.Evidence[a.Evidence]})
	}
	f.truncated = result.Truncated
	switch {
	case result.Failure != nil:
		f.state, f.reason = failed, string(result.Failure.Reason)
		f.message = strings.TrimPrefix(result.Failure.Error(), f.reason+": ")
	case output.Skipped != "":
		f.state, f.reason, f.message = skipped, output.Skipped, result.Conclusion
	case f.found != nil:
		f.state = useful
	default:
		f.state = empty
	}
}

// findings are in the order of the files, whichever reader finished first.
func (s *survey) findings() [][]finding {
	found := make([][]finding, len(s.questions))
	for _, f := range s.files {
		for question, findings := range f.found {
			found[question] = append(found[question], findings...)
		}
	}
	return found
}
