package registry

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/airlock/airlock/abi"
)

func TestMoreAuthority(t *testing.T) {
	for _, c := range [][3]string{
		{`{}`, `{"tools":["Bash"],"pass_on":["Edit"],"limits":{"tokens":5},"disallowed_tools":["Write"]}`, ""},
		{`{"tools":["*"]}`, `{}`, ""},
		{`{"tools":["Read","Agent(*)","mcp__a"]}`, `{"tools":["Read(docs/**)","Agent(x, y)","mcp__a__b"]}`, ""},
		{`{"tools":[]}`, `{}`, "asks to use every tool"},
		{`{"tools":["Read(docs/**)"]}`, `{"tools":["Read"]}`, "asks to use Read"},
		{`{"tools":["Read(*)"]}`, `{"tools":["Read(a/b)"]}`, "asks to use Read(a/b)"},
		{`{"tools":["Agent(x)","mcp__a__b"]}`, `{"tools":["Agent(x, y)","mcp__a"]}`, "asks to use Agent(y); asks to use mcp__a"},
		{`{"tools":["Edit"],"pass_on":[]}`, `{"tools":["Edit"]}`, "asks to pass on Edit"},
		{`{"tools":["Read"]}`, `{"tools":["Read"],"pass_on":["Read","Bash"]}`, "asks to pass on Bash"},
		{`{"disallowed_tools":["Bash(rm:*)","mcp__a__b"]}`, `{"disallowed_tools":["Bash(ls)","mcp__a"]}`, ""},
		{`{"disallowed_tools":["Bash","mcp__a"]}`, `{"disallowed_tools":["mcp__a__b"]}`, "no longer gives up Bash; no longer gives up mcp__a"},
		{`{"limits":{"depth":0,"tokens":9,"timeout":"1s"}}`, `{"limits":{"depth":1,"tokens":0}}`, "raises its depth limit from 0 to 1; drops its timeout limit of 1s"},
		{`{}`, `{"entries":[{"name":"x","tools":["Bash"]}]}`, "has the new entry x; in its entry x, asks to use Bash"},
		{`{"entries":[{"name":"x","tools":[]},{"name":"y"}]}`, `{"entries":[{"name":"x"}]}`, "in its entry x, asks to use every tool"},
	} {
		var before, update abi.Manifest
		if json.Unmarshal([]byte(c[0]), &before) != nil || json.Unmarshal([]byte(c[1]), &update) != nil {
			t.Fatalf("malformed: %v", c)
		}
		if got := strings.Join(MoreAuthority(before, update), "; "); got != c[2] {
			t.Errorf("from %s to %s: got %q, want %q", c[0], c[1], got, c[2])
		}
		if same := MoreAuthority(update, update); same != nil {
			t.Errorf("%s exceeds itself: %q", c[1], same)
		}
	}
}
