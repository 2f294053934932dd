//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/airlock/airlock/abi"
)

func mcpClients(t *testing.T) (bin string) {
	t.Helper()
	if bin = os.Getenv("AIRLOCK_MCP_BIN"); bin == "" {
		const how = "set AIRLOCK_MCP_BIN to the folder that .ci/mcp-servers prints"
		if os.Getenv("CI") == "true" {
			t.Fatal(how)
		}
		t.Skip(how)
	}
	return bin
}

// A clientReply is a list of tools, a call's result or a notification of progress.
type clientReply struct {
	Tools             []struct{ Name string }
	StructuredContent abi.Result
	IsError           bool
	Progress          float64
}

func (b *mcpBench) wantAllTools(reply clientReply) {
	b.Helper()
	if got := fmt.Sprint(reply.Tools); got != "[{asker} {hostile} {quoter} {thinker}]" {
		b.Errorf("the tools are %s", got)
	}
}

func TestMCPInspector(t *testing.T) {
	inspector := filepath.Join(mcpClients(t), "mcp-inspector")
	for _, transport := range []string{"stdio", "http"} {
		t.Run(transport, func(t *testing.T) {
			t.Parallel()
			b := newMCPBench(t)
			server := map[string]any{"command": "airlock", "args": b.args, "env": map[string]string{"AIRLOCK_HOME": b.home}}
			if transport == "http" {
				_, url, token := b.listen()
				server = map[string]any{"type": "http", "url": url, "headers": map[string]string{"Authorization": "Bearer " + token}}
			}
			config, path := map[string]any{"mcpServers": map[string]any{"airlock": server}}, filepath.Join(t.TempDir(), "mcp.json")
			encoded, _ := json.Marshal(config)
			b.must(os.WriteFile(path, encoded, 0o600))
			inspect := func(args ...string) (reply clientReply) {
				command := b.command(inspector, slices.Concat([]string{"--cli", "--config", path, "--server", "airlock", "--method"}, args)...)
				// It would otherwise look for the user's keychain.
				command.Env = append(command.Env, "MCP_INSPECTOR_SECRET_STORE=memory")
				output, err := command.Output()
				b.must(err)
				b.must(json.Unmarshal(output, &reply))
				return reply
			}
			// With --strict it fails on a schema that some clients would refuse.
			b.wantAllTools(inspect("tools/list", "--strict"))
			b.wantQuote(inspect("tools/call", "--tool-name", "quoter", "--tool-arg", "goal=When?").StructuredContent)
		})
	}
}

func TestMCPTypeScriptSDK(t *testing.T) {
	bin := mcpClients(t)
	for _, transport := range []string{"stdio", "http"} {
		for _, sessionless := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s sessionless=%v", transport, sessionless), func(t *testing.T) {
				t.Parallel()
				b := newMCPBench(t)
				setup := map[string]any{"packages": bin, "sessionless": sessionless}
				if transport == "http" {
					_, setup["url"], setup["token"] = b.listen()
				} else {
					setup["command"] = append([]string{"airlock"}, b.args...)
				}
				b.driveTypeScript(setup)
			})
		}
	}
}

func (b *mcpBench) driveTypeScript(setup map[string]any) {
	encoded, _ := json.Marshal(setup)
	client := b.command("node", absolute("testdata/mcp/client.mjs"), string(encoded))
	in, err := client.StdinPipe()
	b.must(err)
	out, err := client.StdoutPipe()
	b.must(err)
	b.start(client)
	steps := json.NewDecoder(out)
	next := func() (reply clientReply) {
		b.Helper()
		b.must(steps.Decode(&reply))
		return reply
	}

	b.wantAllTools(next())
	b.wantQuote(next().StructuredContent)
	if answered := next().StructuredContent; answered.Conclusion != "Thanks." {
		b.Errorf("after a question: %+v", answered)
	}
	if failed := next(); !failed.IsError || failed.StructuredContent.Failure.Reason != abi.NoResult {
		b.Errorf("an agent with no result gave %+v", failed)
	}
	if update := next(); update.Progress != 1 {
		b.Errorf("the first progress is %v", update.Progress)
	}
	// The client stays connected meanwhile, so only its cancel can do this.
	request := <-b.thinking
	_, err = fmt.Fprintln(in, "cancel")
	b.must(err)
	<-request.Done()
	b.wantCancelled()
	b.must(in.Close())
	b.must(client.Wait())
}
