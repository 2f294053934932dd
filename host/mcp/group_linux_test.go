package mcp

import (
	"os"
	"strings"
	"testing"
	"time"
)

func TestCloseEndsTheWholeGroup(t *testing.T) {
	s := connect(t, overStdio(t, "server"))
	pids := strings.Fields(succeeds(t, s, "spawn", `{}`).Text)
	running := func(pid string) bool {
		status, err := os.ReadFile("/proc/" + pid + "/stat")
		return err == nil && !strings.Contains(string(status), ") Z ")
	}
	if len(pids) != 2 || !running(pids[0]) || !running(pids[1]) {
		t.Fatalf("%q are not a server and its child", pids)
	}
	if err := s.Close(); err != nil {
		t.Fatal(err)
	}
	for _, pid := range pids {
		for tries := 0; running(pid); tries++ {
			if tries == 1000 {
				t.Fatalf("process %s outlived Close", pid)
			}
			time.Sleep(10 * time.Millisecond)
		}
	}
}
