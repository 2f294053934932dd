package sdk_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/sdk"
	"github.com/airlock/airlock/guests/sdk/sdktest"
)

// A crew is a fake host whose worker does as its goal says, and keeps its briefs.
type crew struct {
	sdktest.Host
	briefs map[string]abi.Brief
}

func withCrew(t *testing.T, agent func(*crew, *sdk.Run) error) {
	t.Helper()
	c := &crew{briefs: map[string]abi.Brief{}}
	c.Agents = map[string]func(abi.Task) abi.Result{"worker": func(task abi.Task) abi.Result {
		goal := task.Brief.Goal
		switch c.briefs[goal] = task.Brief; {
		case goal == "fail":
			return abi.Result{Failure: abi.Failf(abi.AgentFailed, "no luck")}
		case goal == "ask" && len(task.Brief.Facts) == 0:
			return abi.Result{Questions: []string{"Which?"}}
		case strings.HasPrefix(goal, "save"):
			return abi.Result{Conclusion: goal, Assumptions: []string{"dry"}, Artifacts: []abi.Artifact{{Name: "notes", Content: strings.Repeat(goal, 5000)}}}
		}
		return abi.Result{Conclusion: goal + strings.Join(task.Brief.Facts, "")}
	}}
	result := sdktest.Run(&c.Host, func(run *sdk.Run, _ string) (string, error) { return "", agent(c, run) }, abi.Brief{Goal: "go"})
	if !result.OK {
		t.Errorf("the agent ended as %s: %v", result.Status, result.Failure)
	}
}

func work(goals ...string) (tasks []abi.Task) {
	for _, goal := range goals {
		tasks = append(tasks, abi.Task{Agent: "worker", Brief: abi.Brief{Goal: goal}})
	}
	return tasks
}

func step(id, goal string, after ...string) sdk.Step {
	return sdk.Step{ID: id, Task: work(goal)[0], After: after}
}

func expect(t *testing.T, want string, results ...abi.Result) {
	t.Helper()
	var got []string
	for _, result := range results {
		if got = append(got, result.Conclusion); result.Failure != nil {
			got[len(got)-1] = string(result.Failure.Reason)
		}
	}
	if strings.Join(got, " ") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestParallelKeepsToItsLimitAndOutlivesFailures(t *testing.T) {
	withCrew(t, func(c *crew, run *sdk.Run) error {
		results, err := run.Parallel(sdk.Options{Limit: 2}, append(work("a", "fail", "b", "c"), abi.Task{Agent: "stranger"})...)
		expect(t, "a agent_failed b c invalid_brief", results...)
		running, peak := 0, 0
		for _, request := range c.Requests {
			running += map[abi.Op]int{abi.OpSpawn: 1, abi.OpWait: -1}[request.Op]
			peak = max(peak, running)
		}
		if peak != 2 {
			t.Errorf("%d ran at once", peak)
		}
		return err
	})
}

func TestFailFastCancelsTheRest(t *testing.T) {
	withCrew(t, func(c *crew, run *sdk.Run) error {
		results, err := run.Parallel(sdk.Options{Limit: 2, FailFast: true}, work("a", "fail", "b", "c")...)
		expect(t, "a agent_failed cancelled cancelled", results...)
		if _, started := c.briefs["c"]; started {
			t.Error("a task started after the failure")
		}
		return err
	})
}

func TestAShapeStopsShortOfTheLimitOnChildren(t *testing.T) {
	withCrew(t, func(c *crew, run *sdk.Run) error {
		c.Budget.Children = abi.None
		results, err := run.Parallel(sdk.Options{}, work("a")...)
		expect(t, "calls_exceeded", results...)
		return err
	})
}

func TestAChainFeedsEachResultOn(t *testing.T) {
	withCrew(t, func(c *crew, run *sdk.Run) error {
		results, err := run.Chain(sdk.Options{}, work("save", "b", "fail", "c", "d")...)
		expect(t, "save b agent_failed cancelled cancelled", results...)
		want := []abi.Resource{
			{Name: "notes", Artifact: true, Handle: 1},
			{Name: "result of 1", Content: `{"status":"done","conclusion":"save","assumptions":["dry"],"artifacts":["notes"]}`},
		}
		if got := c.briefs["b"].Resources; !slices.Equal(got, want) || !strings.Contains(results[4].Failure.Message, `"3" failed`) {
			t.Errorf("the second got %+v, and the last %v", got, results[4].Failure)
		}
		return err
	})
}

func TestArtifactsOfOneNameBothArrive(t *testing.T) {
	withCrew(t, func(c *crew, run *sdk.Run) error {
		plan := run.Plan(sdk.Options{})
		err := plan.Add(step("merge", "merge", "a", "b"), step("a", "save a"), step("b", "save b"))
		_, _ = plan.Finish()
		if got := c.briefs["merge"].Resources; len(got) != 4 || got[0].Handle != 1 || c.Artifacts[got[2].Name] != strings.Repeat("save b", 5000) {
			t.Errorf("got %+v", got)
		}
		return err
	})
}

func TestAPlanIsRevisedAsResultsArrive(t *testing.T) {
	withCrew(t, func(c *crew, run *sdk.Run) error {
		c.Files = map[string]string{"spec": "old"}
		named, _ := run.Pin(abi.Resource{Name: "spec"})
		last := step("last", "last", "first")
		last.Task.Brief.Resources = []abi.Resource{{Name: "spec"}, {Name: "unwritten"}}
		plan := run.Plan(sdk.Options{})
		err := plan.Add(step("first", "fail"), last, step("needless", "needless", "first"))
		c.Files["spec"] = "new"
		var seen []abi.Result
		for plan.Next() {
			switch outcome := plan.Outcome(); {
			case !outcome.Result.OK:
				if held := plan.Outcomes()[1]; held.State != sdk.Held {
					t.Errorf("a dependent of a failed step is %s", held.State)
				}
				err = errors.Join(err, plan.Replace(step("first", "again")))
			case outcome.ID == "first":
				err = errors.Join(err, plan.Add(step("extra", "extra", "last")), plan.Drop("needless"))
			}
			seen = append(seen, plan.Outcome().Result)
		}
		expect(t, "agent_failed again last extra", seen...)
		if got := c.briefs["last"].Resources; got[0] != named[0] || got[1].Version != "" {
			t.Errorf("the resources are %+v, want the version %s", got, named[0].Version)
		}
		return errors.Join(err, plan.Err())
	})
}

func TestAnUnsoundRevisionChangesNothing(t *testing.T) {
	withCrew(t, func(_ *crew, run *sdk.Run) error {
		plan := run.Plan(sdk.Options{})
		err := plan.Add(step("a", "a"), step("b", "b", "a"))
		for want, err := range map[string]error{
			"in a cycle":       plan.Replace(step("a", "a", "b")),
			`"c" would wait`:   plan.Add(step("c", "c", "c")),
			`after "nobody"`:   plan.Add(step("d", "d"), step("e", "e", "nobody")),
			`have the id "a"`:  plan.Add(step("a", "again")),
			`have the id "b"`:  plan.Replace(step("b", "one"), step("b", "two")),
			`"b" comes after`:  plan.Drop("a"),
			`no step "nobody"`: plan.Drop("nobody"),
			"no id":            plan.Add(step("", "f")),
			"for an answer":    plan.Answer("a", "yes"),
		} {
			if !strings.Contains(fmt.Sprint(err), want) {
				t.Errorf("got %v, want %s", err, want)
			}
		}
		outcomes, _ := plan.Finish()
		expect(t, "a b", outcomes[0].Result, outcomes[len(outcomes)-1].Result)
		return err
	})
}

func TestQuestionsAreAnsweredOrPassedUp(t *testing.T) {
	withCrew(t, func(c *crew, run *sdk.Run) error {
		c.Answer = func(string) string { return "-user" }
		for want, answer := range map[string]func(string, abi.Result) ([]string, error){
			"ask-user b":  nil,
			"ask-1 b":     func(id string, _ abi.Result) ([]string, error) { return []string{"-" + id}, nil },
			"cancelled b": func(string, abi.Result) ([]string, error) { return nil, errors.New("no idea") },
		} {
			results, _ := run.Parallel(sdk.Options{Answer: answer}, work("ask", "b")...)
			expect(t, want, results...)
		}
		plan := run.Plan(sdk.Options{Answer: func(string, abi.Result) ([]string, error) { return nil, nil }})
		err := plan.Add(step("a", "ask"))
		if !plan.Next() || plan.Outcome().State != sdk.Asking || plan.Next() {
			t.Errorf("a question put off gave %+v", plan.Outcome())
		}
		err = errors.Join(err, plan.Answer("a", "-later"))
		outcomes, _ := plan.Finish()
		expect(t, "ask-later", outcomes[0].Result)
		return err
	})
}

func TestShapesAndWaitLeaveEachOthersChildren(t *testing.T) {
	withCrew(t, func(_ *crew, run *sdk.Run) error {
		plan := run.Plan(sdk.Options{})
		err := plan.Add(step("a", "planned"))
		plan.Start()
		_, _ = run.Spawn(work("own")...)
		results, _ := run.Parallel(sdk.Options{}, work("parallel")...)
		_, own, _ := run.Wait()
		outcomes, _ := plan.Finish()
		expect(t, "parallel own planned", results[0], own, outcomes[0].Result)
		return err
	})
}

func TestAParentReadsAndAdoptsItsChildsWork(t *testing.T) {
	withCrew(t, func(c *crew, run *sdk.Run) error {
		c.Logs = map[string][]abi.LogEntry{"worker": {{Step: "one"}, {Step: "two"}}}
		results, _ := run.Delegate(work("save")...)
		err := errors.Join(run.Adopt(results[0].Handle, "notes"), run.Append("notes", "!"))
		page, _ := run.Read(0, "notes", 19996, 0)
		log, _ := run.ReadLog(results[0].Handle, 0, 4)
		if page != (abi.Page{Text: "save!", Bytes: 20001}) || len(log.Entries) != 1 || log.Next != 1 || results[0].Artifacts[0].Content != "" {
			t.Errorf("got %+v and %+v", page, log)
		}
		return err
	})
}
