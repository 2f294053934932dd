package mcpserver

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/limittest"
	"github.com/airlock/airlock/runtime"
)

func TestLimits(t *testing.T) {
	r, err := runtime.New(runtime.Options{})
	must(t, err)
	t.Cleanup(r.Close)
	w := &world{runtime: r}
	s := w.serve(t, Options{})
	limittest.Pin(t, "served.calls", s.options.MaxCalls)
	limittest.Pin(t, "served.patience", s.options.Patience)
	limittest.Pin(t, "served.sessions", maxSessions)
	limittest.Lowered(t, "served.token", minToken, func(excess int) any { return limittest.Outcome(s.Handler(limittest.Text(minToken - excess))) }, "at least 16 characters")
	limittest.Edge(t, "served.message", func(n int) any {
		handler, err := s.Handler(token)
		must(t, err)
		request := httptest.NewRequestWithContext(t.Context(), http.MethodPost, "http://localhost/", strings.NewReader(hello+strings.Repeat(" ", n-len(hello))))
		request.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}, "Accept": {"*/*"}}
		response := httptest.NewRecorder()
		if handler.ServeHTTP(response, request); response.Code != http.StatusOK {
			return fmt.Errorf("%d %s", response.Code, response.Body)
		}
		return nil
	}, "413")

	listed := func(manifest abi.Manifest) *mcp.Tool {
		for _, tool := range stdio.connect(t, w.serve(t, Options{Agents: []Agent{w.agent(manifest, runtime.RunOptions{})}}), nil).tools() {
			return tool
		}
		return nil
	}
	limittest.Edge(t, "served.name", func(n int) any { return fmt.Sprint(n-len(listed(abi.Manifest{Name: limittest.Text(n)}).Name), " cut") }, "1 cut")
	limittest.Edge(t, "served.description", func(n int) any { return listed(abi.Manifest{Name: "a", Description: limittest.Text(n)}).Description }, "x… (cut)")

	limittest.Edge(t, "served.schema-parts", func(n int) any { return limittest.Outcome(grafted(`{"allOf":[` + limittest.List("{}", n-1) + `]}`)) }, "more than 4000 parts")
	limittest.Edge(t, "served.schema-depth", func(n int) any {
		return limittest.Outcome(grafted(strings.Repeat(`{"items":`, n-1) + "{}" + strings.Repeat("}", n-1)))
	}, "more than 48 deep")
	limittest.Edge(t, "served.schema-size", func(n int) any {
		// A copy spells < in six bytes, so this passes the bound on the original.
		room := n - len(`[{"const":""},{}]`)
		return limittest.Outcome(grafted(`{"const":"` + strings.Repeat("<", room/6) + limittest.Text(room%6) + `"}`))
	}, "more than 128KiB")
}
