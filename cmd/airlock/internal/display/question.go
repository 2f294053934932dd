package display

import (
	"fmt"
	"io"
	"strings"

	"github.com/airlock/airlock/abi"
)

// Question shows an agent's question behind a bar, so that it cannot pass for one of Airlock's own.
func Question(w io.Writer, agent, question string) {
	_, _ = fmt.Fprintf(w, "\nairlock: the agent %s asks:\n  │ %s\nYour answer, which it will see (or nothing, to answer later): ",
		clip(agent, 40), strings.ReplaceAll(Clean(strings.TrimSpace(question)), "\n", "\n  │ "))
}

// nextStep says how a recorded run that stopped short can go on.
func nextStep(w io.Writer, result abi.Result, storeFlag string) {
	command := "airlock resume " + result.RunID + storeFlag
	switch failure := result.Failure; {
	case result.Status == abi.NeedsInput:
		Notice(w, "to go on: %s%s", command, strings.Repeat(" --answer '…'", min(len(result.Questions), 5)))
	case failure == nil:
	case failure.Reason == abi.Cancelled || failure.Reason == abi.ModelError:
		Notice(w, "to go on: %s", command)
	case failure.Limit > 0 && failure.Setting != "" && failure.Reason != abi.InvalidBrief:
		Notice(w, "to go on with a higher limit: %s --%s …", command, failure.Setting)
	}
}
