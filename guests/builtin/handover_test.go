package builtin_test

import (
	"cmp"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/sdk"
	"github.com/airlock/airlock/runtime"
)

func TestCommonKnowledgeStartsEveryPrompt(t *testing.T) {
	const common, fact = "Holm is a town in the north.", "Crossing means bridge."
	l := offlineLab(t, town())
	l.run(abi.Brief{Goal: bridgeQuestion, Common: common, Facts: []string{fact}}, runtime.RunOptions{Allow: researchGrants}).want(abi.Done, 3, 0, 0)
	for _, c := range l.model.calls {
		if system := c.Messages[0].Content; !strings.HasPrefix(system, common) || strings.Count(system, common) != 1 || !strings.Contains(system, fact) {
			t.Errorf("a prompt starts with %q", system)
		}
	}
}

func TestAParentHandsOnAnArtifactAndReadsTheLog(t *testing.T) {
	l := offlineLab(t, nil)
	reader, _ := l.research.Sibling("reader")
	if err := cmp.Or(l.Register("research", l.research), l.Register("reader", reader)); err != nil {
		t.Fatal(err)
	}
	var results []abi.Result
	var log abi.LogPage
	parent := sdk.Native(func(run *sdk.Run, goal string) (string, error) {
		err := run.Save("notes", filler(1500, "\n")+bridgeFact)
		brief := abi.Brief{Goal: goal, Resources: []abi.Resource{{Name: "notes", Artifact: true}}}
		results = must(run.Delegate(abi.Task{Agent: "reader", Brief: brief}, abi.Task{Agent: "research", Brief: brief, Allow: []string{"Agent(reader)"}}))
		log = must(run.ReadLog(results[0].Handle, 0, 0))
		return "", err
	})
	if got := must(l.Lead(t.Context(), parent, abi.Brief{Goal: bridgeQuestion}, runtime.RunOptions{Allow: []string{"Agent(*)"}})); !got.OK {
		t.Fatal(got.Failure)
	}
	for _, result := range results {
		if len(result.Evidence) != 1 || result.Evidence[0].Quote != bridgeFact || result.Evidence[0].Line != 1501 {
			t.Errorf("got %v", reportOf(t, result))
		}
	}
	first, last := log.Entries[0], log.Entries[len(log.Entries)-1]
	if log.Total != results[0].Usage.ModelCalls || !strings.HasPrefix(first.Step, "read lines 1 to ") || first.Detail != "" ||
		!strings.HasSuffix(last.Step, " to 1501") || last.Status != "done" || !strings.Contains(last.Detail, bridgeFact) {
		t.Errorf("the log is %+v", log)
	}
}
