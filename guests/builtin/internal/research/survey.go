package research

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/sdk"
)

// A survey is the state of one research run.
type survey struct {
	run       *sdk.Run
	input     input
	questions []string
	files     []*file
	// pages counts the calls that listed or searched the folder.
	pages int64
	// unweighed counts the questions whose findings the model could not compare,
	// and dropped says that some of those are left out.
	unweighed int
	dropped   bool
	// saved says that an artifact names every file that was not read.
	saved bool

	purse   *purse
	reading map[int]*file
}

func (s *survey) queue() []*file {
	return slices.DeleteFunc(slices.Clone(s.files), func(f *file) bool { return f.state != pending })
}

// readAll keeps only a few readers queued, so that it can stop when the budget does.
func (s *survey) readAll() error {
	budget, err := s.run.Budget()
	if err != nil {
		return err
	}
	s.purse, s.reading = &purse{start: budget, answered: map[int]bool{}}, map[int]*file{}
	if s.purse.forecast, err = s.forecast(); err != nil {
		return err
	}
	queue := s.queue()
	if allowed := int(max(budget.Children, 0)); budget.Children != 0 && len(queue) > allowed {
		giveUp(queue[allowed:], &abi.Failure{Reason: abi.CallsExceeded, Message: "no child was left for it", Setting: "children"})
		queue = queue[:allowed]
	}
	for done, nextCheckpoint := 0, 0; len(queue)+len(s.reading) > 0; done++ {
		// At growing intervals, so that all checkpoints together take linear time.
		if done >= nextCheckpoint {
			nextCheckpoint += nextCheckpoint/4 + 1
			if err := s.checkpoint(); err != nil {
				return err
			}
		}
		if queue, err = s.startSome(queue); err != nil || len(s.reading) == 0 {
			return err
		}
		handle, result, err := s.run.Wait()
		if err != nil {
			return err
		}
		s.record(s.reading[handle], result)
		s.purse.settle(s.reading[handle], result.Usage)
		delete(s.reading, handle)
		if stop, err := s.mustStop(result.Failure); err != nil {
			return err
		} else if stop {
			giveUp(queue, result.Failure)
			queue = nil
		}
	}
	return nil
}

// startSome returns the files that must wait.
func (s *survey) startSome(queue []*file) ([]*file, error) {
	for ; len(queue) > 0 && int64(len(s.reading))/2 < max(s.purse.start.Parallel, 1); queue = queue[1:] {
		left, err := s.run.Budget()
		if err != nil {
			return nil, err
		}
		covered := s.purse.covers(left, queue[0])
		if !covered && len(s.reading) > 0 {
			break
		}
		task := s.task(queue[0])
		if !covered {
			task.Limits = task.Limits.Or(s.purse.rest(left))
		}
		// One request each, since each carries every question.
		if err := s.spawn(queue[0], task); err != nil {
			return nil, err
		}
	}
	return queue, nil
}

// spawn fails only the file if no grant can spell its name.
func (s *survey) spawn(f *file, task abi.Task) error {
	handles, err := s.run.Spawn(task)
	if refusal, _ := errors.AsType[*abi.Error](err); refusal != nil && refusal.Code == abi.BadRequest {
		f.state, f.reason, f.message = failed, string(refusal.Code), refusal.Message
		return nil
	} else if err == nil {
		s.reading[handles[0]] = f
		s.purse.promise(f)
	}
	return err
}

func (s *survey) checkpoint() error { return s.run.Checkpoint(s.report(s.findings())) }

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
	f.unsupported = output.Unsupported
	switch {
	case result.Failure != nil:
		f.state, f.reason, f.limit, f.requested = failed, string(result.Failure.Reason), result.Failure.Limit, result.Failure.Requested
		if result.Failure.Reason == abi.WindowExceeded && f.limit == float64(s.input.ReaderWindow) {
			result.Failure.Setting = "reader_window"
		}
		f.message = strings.TrimPrefix(result.Failure.Error(), f.reason+": ")
	case output.Skipped != "":
		f.state, f.reason, f.message = skipped, output.Skipped, result.Conclusion
	case output.Cut != nil:
		f.state, f.reason, f.message = partlyRead, output.Cut.Reason, output.Cut.Message
	default:
		f.state = fullyRead
	}
}

// findings are in the order of the files' relevance, whichever reader finished first.
func (s *survey) findings() [][]finding {
	found := make([][]finding, len(s.questions))
	for _, f := range s.files {
		for question, findings := range f.found {
			found[question] = append(found[question], findings...)
		}
	}
	return found
}
