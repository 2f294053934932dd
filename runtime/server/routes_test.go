package server

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/internal/guesttest"
)

// A scene has one of everything that a route can name, all ann's.
type scene struct {
	run    string
	values map[string]string
	bodies map[string]string
}

func newScene(ann client) scene {
	upload := string(guesttest.Sender(finish))
	ann.expect(http.StatusOK, http.MethodPut, "/v1/agents/private-agent", upload)
	run := ann.begin(`{"agent":"busy","task":"private-task","allow":["Agent","MemoryWrite"],"ask":["send"],
		"brief":{"goal":"private-goal","resources":[{"name":"note","content":"The ferry is late."}]}}`)
	waiting := ann.await(run, func(r Run) bool { return len(r.Questions) > 0 && len(r.Approvals) > 0 })
	return scene{run: run, values: map[string]string{
		"id": waiting.ID, "run": waiting.ID, "below": waiting.ID, "task": "private-task", "name": "private-agent", "path": "0", "n": "0", "artifact": "page.html",
		"approval": waiting.Approvals[0].ID, "proposal": get[proposalList](ann, "/v1/memory/proposals").Proposals[0].ID,
		"record": "0", "limit": "5", "wait": "1ms",
	}, bodies: map[string]string{
		"putAgent": upload, "startRun": order("private-agent"), "answerRun": show(answers{waiting.QuestionID, []string{"this"}}),
		"decideApproval": `{"approve":false}`, "resumeRun": `{}`, "cancelRun": `{}`, "decideProposal": `{"accept":true}`,
	}}
}

// paths names the scene's things in a route, with no query and with each parameter.
func (s scene) paths(t *testing.T, r route) []string {
	value := func(name string) string {
		if s.values[name] == "" {
			t.Fatalf("%s has the parameter %q, and the scene has nothing for it", r.name, name)
		}
		return s.values[name]
	}
	if r.takes.media != "" && s.bodies[r.name] == "" {
		t.Fatalf("the scene has no body for %s", r.name)
	}
	paths := []string{pathParameter.ReplaceAllStringFunc(r.path, func(match string) string { return value(strings.Trim(match, "{}.")) })}
	for _, name := range r.query {
		paths = append(paths, paths[0]+"?"+name+"="+value(name))
	}
	return paths
}

// snapshot is all that a client can read of the scene.
func (s scene) snapshot(c client) (all string) {
	for _, r := range routes() {
		if r.method == http.MethodGet && r.gives.media != eventsMedia {
			for _, path := range s.paths(c.T, r) {
				all += string(c.expect(http.StatusOK, r.method, path, "").body)
			}
		}
	}
	return all
}

func TestNoRouteCrossesTenants(t *testing.T) {
	s := newSite(t)
	s.tenants = append(s.tenants, s.tenants[0])
	s.tenants[2].Name = ""
	p := s.start(Options{})
	ann := p.as("ann")
	scene := newScene(ann)
	before := scene.snapshot(ann)
	for _, private := range []string{"private-agent", "private-goal", "private-fact", "private-note"} {
		if !strings.Contains(before, private) {
			t.Fatalf("its owner does not see %s", private)
		}
	}

	// The upload comes last, since it gives the other tenant an agent of that name.
	all := routes()
	upload := slices.IndexFunc(all, func(r route) bool { return r.name == "putAgent" })
	all = slices.Concat(all[:upload], all[upload+1:], all[upload:upload+1])
	forget := strings.NewReplacer(scene.values["id"], "0123456789abcdef", scene.values["proposal"], "0123456789abcdef")
	for _, other := range []client{p.as("bob"), p.as("")} {
		for _, r := range all {
			for _, path := range scene.paths(t, r) {
				got := other.do(r.method, path, scene.bodies[r.name])
				names := strings.Contains(r.path, "{") || strings.Contains(path, scene.values["id"]) || r.name == "startRun"
				switch {
				case r.name == "putAgent":
				case !names && (got.status != http.StatusOK || strings.Contains(string(got.body), "private-") || strings.Contains(string(got.body), scene.values["id"])):
					t.Errorf("%s %s gives %d %.300s", r.method, path, got.status, got.body)
				case names:
					absent := other.do(r.method, forget.Replace(path), scene.bodies[r.name])
					if got.status != http.StatusNotFound || forget.Replace(string(got.body)) != string(absent.body) {
						t.Errorf("%s %s gives %d %.300s, and what does not exist %s", r.method, path, got.status, got.body, absent.body)
					}
				}
			}
		}
		other.expect(http.StatusNoContent, http.MethodDelete, "/v1/agents/private-agent", "")
	}
	if after := scene.snapshot(ann); after != before || s.count("send") > 0 {
		t.Errorf("the owner saw\n%s\nand now sees\n%s", before, after)
	}

	// The same requests work for the owner, so none was refused for its form.
	done := map[string]bool{}
	for _, name := range []string{"putAgent", "startRun", "deleteAgent", "decideProposal", "decideApproval", "answerRun", "cancelRun", "followRun", "resumeRun"} {
		r := all[slices.IndexFunc(all, func(r route) bool { return r.name == name })]
		ann.expect(r.status, r.method, scene.paths(t, r)[0], scene.bodies[name])
		done[name] = true
	}
	for _, r := range all {
		if r.method != http.MethodGet && !done[r.name] {
			t.Errorf("the owner has not tried %s", r.name)
		}
	}
}

func TestEveryRouteIsGuarded(t *testing.T) {
	s := newSite(t)
	p := s.start(Options{Hosts: []string{"Agents.Example.com"}, Origins: []string{"https://front.example.com"}})
	ann := p.as("ann")
	for _, r := range append(routes(), route{method: http.MethodGet, path: "/"}) {
		path := pathParameter.ReplaceAllString(r.path, "0")
		for _, wrong := range [][]string{{"Host", "evil.example.com"}, {"Origin", "https://evil.example.com"}} {
			ann.expect(http.StatusForbidden, r.method, path, "", wrong...)
		}
		for _, header := range []string{"", "Bearer " + ann.token + "x", "Basic " + ann.token} {
			got := ann.do(r.method, path, "", "Authorization", header)
			if (got.status == http.StatusUnauthorized) == slices.Contains([]string{"/", "/healthz", "/openapi.json"}, path) {
				t.Errorf("%s %s gives %d without a token", r.method, path, got.status)
			}
			if got.header.Get("X-Content-Type-Options") != "nosniff" || !strings.Contains(got.header.Get("Content-Security-Policy"), "frame-ancestors 'none'") {
				t.Errorf("%s %s has the headers %v", r.method, path, got.header)
			}
		}
	}
	for header, allowed := range map[[2]string]bool{
		{"Host", "localhost:9"}: true, {"Host", "[::1]:9"}: true, {"Host", "agents.example.com."}: true,
		{"Host", "localhost.example.com"}: false, {"Host", "127.0.0.1.example.com"}: false, {"Host", "192.0.2.1"}: false, {"Host", "0.0.0.0"}: false,
		{"Origin", p.url}: true, {"Origin", "https://front.example.com"}: true,
		{"Origin", "null"}: false, {"Origin", "http://127.0.0.1:1"}: false, {"Origin", "http://front.example.com"}: false,
	} {
		if got := ann.do(http.MethodGet, "/v1/tenant", "", header[:]...); (got.status == http.StatusOK) != allowed {
			t.Errorf("%v gives %d", header, got.status)
		}
	}
	ann.expect(http.StatusBadRequest, http.MethodGet, "/v1/runs?token="+ann.token, "")
	ann.expect(http.StatusNotFound, http.MethodGet, "/v1/runs/"+ann.token, "")
	ann.expect(http.StatusMethodNotAllowed, http.MethodDelete, "/v1/runs", "")
	if log := s.log.String(); strings.Contains(log, ann.token) || !strings.Contains(log, "route=/v1/tenant status=200") {
		t.Errorf("want requests and no token in the log")
	}
}

func TestTheDocumentIsValid(t *testing.T) {
	s := newSite(t)
	served := client{site: s, url: s.start(Options{}).url}.expect(http.StatusOK, http.MethodGet, "/openapi.json", "")
	document := must(openapi3.NewLoader().LoadFromData(served.body))
	if err := document.Validate(t.Context()); err != nil {
		t.Error(err)
	}
	request := document.Paths.Value("/v1/runs").Post.RequestBody.Value.Content.Get(jsonMedia).Schema.Value
	for body, valid := range map[string]bool{
		`{"agent":"a","brief":{"input":[1]},"pass_on":["Read"],"limits":{"memory":"8MiB","timeout":"3s","cost":0.5,"model_calls":0}}`: true,
		`{"agent":"a","brief":{},"limits":{"token":5}}`: false, `{"brief":{}}`: false,
	} {
		if err := request.VisitJSON(as[any](reply{body: []byte(body)})); (err == nil) != valid {
			t.Errorf("%s: %v", body, err)
		}
	}
}

func TestAnArtifactIsNeverAPage(t *testing.T) {
	ann := newSite(t).start(Options{}).as("ann")
	got := ann.expect(http.StatusOK, http.MethodGet, newScene(ann).run+"/agents/0/artifacts/page.html", "")
	if string(got.body) != "<script>alert(1)</script>" || got.header.Get("Content-Type") != bytesMedia ||
		got.header.Get("Content-Disposition") != "attachment; filename=page.html" || !strings.Contains(got.header.Get("Content-Security-Policy"), "sandbox") {
		t.Errorf("got %v %s", got.header, got.body)
	}
}

func TestAViewerOnlyShows(t *testing.T) {
	s := newSite(t)
	p := s.start(Options{})
	scene, bobs := newScene(p.as("ann")), p.as("bob").begin(order("quick"))
	p.stop()

	server, token, err := NewViewer(Options{Store: s.open()}, "ann")
	if err != nil {
		t.Fatal(err)
	}
	viewer := client{site: s, url: s.serve(server).url, token: token}
	for _, r := range routes() {
		want := r.status
		if r.runs {
			want = http.StatusForbidden
		}
		viewer.expect(want, r.method, scene.paths(t, r)[0], scene.bodies[r.name])
	}
	if run := get[Run](viewer, scene.run); run.Status != abi.Status("interrupted") || get[tenantInfo](viewer, "/v1/tenant").CanRun {
		t.Errorf("got %s", show(run))
	}
	viewer.expect(http.StatusNotFound, http.MethodGet, bobs, "")
	viewer.expect(http.StatusUnauthorized, http.MethodGet, scene.run, "", "Authorization", "Bearer "+s.tokens["ann"])
}
