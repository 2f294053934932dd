package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/airlock/airlock/host/openai/openaitest"
)

func TestDoctor(t *testing.T) {
	listing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/slow/models" || r.URL.Path == "/slow/chat/completions":
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		case r.URL.Path == "/v1/models" && r.Header.Get("Authorization") == "Bearer sk-right-0123456789":
			_, _ = io.WriteString(w, `{"data":[{"id":"other"},{"id":"small:latest"}]}`)
		default:
			http.Error(w, `{"error":{"message":"model not found"}}`, http.StatusNotFound)
		}
	}))
	t.Cleanup(listing.Close)
	unlisting := openaitest.NewServer(t, answer)
	dead := openaitest.NewServer(t, answer)
	dead.Close()
	t.Cleanup(func() {
		for _, request := range unlisting.Requests() {
			if request.MaxTokens != trialTokens {
				t.Errorf("a trial may take %d tokens", request.MaxTokens)
			}
		}
	})
	testscript.Run(t, testscript.Params{
		Dir: "testdata/doctor", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, "AIRLOCK_HOME="+filepath.Join(env.WorkDir, "home"), "LISTING="+listing.URL, "SERVER="+unlisting.URL, "DEAD_SERVER="+dead.URL)
			// With only airlock on the path, every toolchain is missing.
			env.Setenv("PATH", filepath.SplitList(env.Getenv("PATH"))[0])
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){"exits": exits, "result": checkResult},
	})
}
