package server

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/store"
	"github.com/airlock/airlock/runtime/tenant"
)

func TestOneKeyIsOneRun(t *testing.T) {
	s := newSite(t)
	s.tenants[0].MaxRuns = 1
	first := s.start(Options{})
	ann, key := first.as("ann"), []string{idempotencyKey, "k"}
	var racers sync.WaitGroup
	ids := make([]string, 8)
	for i := range ids {
		racers.Go(func() { ids[i] = as[Run](ann.do(http.MethodPost, "/v1/runs", order("slow"), key...)).ID })
	}
	if racers.Wait(); len(slices.Compact(ids)) != 1 || ids[0] == "" {
		t.Fatalf("got the runs %q", ids)
	}
	ann.post(http.StatusConflict, "/v1/runs", order("quick"), key...)
	// A request that was refused has not used its key up.
	ann.post(http.StatusTooManyRequests, "/v1/runs", order("slow"), idempotencyKey, "other")
	if bobs := first.as("bob").post(http.StatusAccepted, "/v1/runs", order("quick"), key...); bobs.ID == ids[0] {
		t.Error("two tenants share a key")
	}
	s.release()
	ann.ends("/v1/runs/"+ids[0], abi.Done, "")
	first.stop()

	ann = s.start(Options{}).as("ann")
	again := ann.post(http.StatusAccepted, "/v1/runs", "\uFEFF{\r\n \"brief\": {\"goal\": \"Go\"}, \"agent\": \"slow\"}", key...)
	if again.ID != ids[0] || again.Status != abi.Done || s.count("first") != 1 {
		t.Errorf("got %s after %d calls", show(again), s.count("first"))
	}
	ann.post(http.StatusAccepted, "/v1/runs", order("quick"), idempotencyKey, "other")
}

func TestTwoServersShareAKey(t *testing.T) {
	s := newSite(t)
	clients := []client{s.start(Options{}).as("ann"), s.start(Options{}).as("ann")}
	const keys = 5
	for key := range keys {
		var racers sync.WaitGroup
		ids := make([]string, len(clients))
		for i, c := range clients {
			racers.Go(func() {
				ids[i] = as[Run](c.do(http.MethodPost, "/v1/runs", order("talker"), idempotencyKey, strconv.Itoa(key))).ID
			})
		}
		if racers.Wait(); ids[0] != ids[1] {
			t.Fatalf("got the runs %q", ids)
		}
		clients[0].ends("/v1/runs/"+ids[0], abi.Done, "")
	}
	if s.count("first") != keys {
		t.Errorf("%d keys made %d calls", keys, s.count("first"))
	}
}

func TestBadRequestsStartNothing(t *testing.T) {
	s := newSite(t)
	s.tenants[0].Limits.Tokens = 1000
	s.tenants[0].Allow = append(s.tenants[0].Allow, "Missing")
	ann := s.start(Options{MaxBody: 300_000, Runtime: runtime.Options{MaxBrief: 1000}}).as("ann")
	naming := func(file string) string {
		return fmt.Sprintf(`{"agent":"quick","brief":{"goal":"Go","resources":[{"name":%q}]}}`, file)
	}
	for body, want := range map[string]string{
		``:                                     "400 must name an agent",
		`{"agent":`:                            "400 ends too early",
		order("quick") + `{}`:                  "400 more follows",
		order("qu\xffick"):                     "400 invalid JSON",
		order("quick", `"task":"a`+"\xff"+`"`): "400 not UTF-8",
		order("nobody"):                        "404 no agent",
		order("/bin/agent.wasm"):               "404 no agent",
		order("quick", `"base_url":"http://127.0.0.1"`):                          "400 unknown field",
		order("quick", `"limits":{"token":1}`):                                   "400 unknown field",
		order("quick", `"limits":{"tokens":1001}`):                               "403 ceiling",
		order("quick", `"limits":{"cost":1}`):                                    "400 price",
		order("quick", `"allow":["Bash"]`):                                       "403 Bash",
		order("quick", `"allow":["Missing"]`):                                    "400 names no tool",
		order("quick", `"workspace":"/etc"`):                                     "403 no workspace",
		order("quick", `"task":"a\u0000b"`):                                      "400 control character",
		order("quick", `"allow":[`+strings.Repeat(`"",`, 70_000)+`""]`):          "413 items",
		order(strings.Repeat("a", 300_000)):                                      "413 the body may have",
		`{"agent":"quick","brief":{}}`:                                           "400 neither a goal",
		`{"agent":"quick","brief":{"goal":"` + strings.Repeat("a", 2000) + `"}}`: "400 the limit is",
		naming("/etc/passwd"):                                                    "400 relative path", naming("a/../../b"): "400 relative path", naming(`C:\a`): "400 relative path",
		naming("~/a"): "400 relative path", naming("FILE:///a"): "400 relative path",
	} {
		got := ann.do(http.MethodPost, "/v1/runs", body)
		if status, text, _ := strings.Cut(want, " "); strconv.Itoa(got.status) != status || !strings.Contains(string(got.body), text) {
			t.Errorf("%.100s: got %d %s, want %s", body, got.status, got.body, want)
		}
	}
	if runs := get[runList](ann, "/v1/runs").Runs; len(runs) > 0 {
		t.Errorf("got %s", show(runs))
	}
	run := ann.begin(naming("notes/a..b.md"))
	ann.ends(run, abi.Done, "")
	for path, status := range map[string]int{
		"/v1/runs?limit=0": 400, "/v1/runs?limit=1&limit=2": 400, "/v1/runs?task=%00": 400, run + "?wait=soon": 400, "/v1/runs/%00": 404, "/v1/runs/%ff": 404,
		run + "/agents/0.9/log": 404, run + "/agents/0/log?record=1": 404, run + "/agents/0/frames/9": 404, run + "/agents/0/frames/-1": 400,
		run + "/agents/0/artifacts/none": 404, "/v1/nothing": 404,
	} {
		ann.expect(status, http.MethodGet, path, "")
	}
	ann.expect(http.StatusBadRequest, http.MethodPut, "/v1/agents/broken", "\x00asm\x01\x00\x00\x00\x01")
}

func TestAdmissionIsBounded(t *testing.T) {
	refused := func(c client, why string) {
		c.Helper()
		got := c.expect(http.StatusTooManyRequests, http.MethodPost, "/v1/runs", order("slow"))
		if seconds, _ := strconv.Atoi(got.header.Get("Retry-After")); seconds < 1 || !strings.Contains(string(got.body), why) {
			c.Errorf("got %v %s, want %q", got.header, got.body, why)
		}
	}
	t.Run("by runs", func(t *testing.T) {
		s := newSite(t)
		s.tenants[0].MaxRuns = 1
		p := s.start(Options{MaxRuns: 2})
		ann, bob := p.as("ann"), p.as("bob")
		anns := ann.begin(order("slow"))
		refused(ann, "the tenant has 1 runs")
		bob.begin(order("slow"))
		refused(bob, "the server has as many")
		// A place is free by the time that a client can see its run's end.
		ann.post(http.StatusOK, anns+"/cancel", "")
		for range 20 {
			ann.ends(ann.begin(order("quick")), abi.Done, "")
		}
	})
	t.Run("by memory", func(t *testing.T) {
		s := newSite(t)
		s.tenants[0].MaxRuns = 100
		p := s.start(Options{Runtime: runtime.Options{Pool: 2 << 20}})
		ann := p.as("ann")
		var racers sync.WaitGroup
		replies := make([]reply, 40)
		for i := range replies {
			racers.Go(func() { replies[i] = ann.do(http.MethodPost, "/v1/runs", order("slow")) })
		}
		racers.Wait()
		accepted := slices.DeleteFunc(replies, func(r reply) bool {
			return r.status == http.StatusTooManyRequests && r.header.Get("Retry-After") == "1" && strings.Contains(string(r.body), "no memory")
		})
		// One that had to wait in the pool's queue would not reach the model.
		if s.untilHeld(len(accepted)); len(accepted) == 0 || len(accepted) == 40 {
			t.Fatalf("%d were accepted", len(accepted))
		}
		s.release()
		for _, r := range accepted {
			ann.ends("/v1/runs/"+as[Run](r).ID, abi.Done, "")
		}
		s.until("nothing is left of the runs", func() bool {
			p.jobs.mu.Lock()
			defer p.jobs.mu.Unlock()
			return len(p.jobs.byID) == 0 && p.jobs.promised == 0
		})
	})
	t.Run("by budget", func(t *testing.T) {
		s := newSite(t)
		s.tenants[0].Budget = tenant.Budget{Tokens: abi.None, Period: tenant.Month}
		refused(s.start(Options{}).as("ann"), budgetSpent)
	})
}

func TestRunsAreListedInPages(t *testing.T) {
	ann := newSite(t).start(Options{}).as("ann")
	var want []string
	for i := range 5 {
		want = slices.Insert(want, 0, ann.ends(ann.begin(order("quick", fmt.Sprintf(`"task":"t%d"`, i%2))), abi.Done, "").ID)
	}
	want = slices.Insert(want, 0, ann.waits(ann.begin(order("asker"))).ID)
	var got []string
	for page := get[runList](ann, "/v1/runs?limit=4").Runs; len(page) > 0; page = get[runList](ann, "/v1/runs?limit=4&below="+got[len(got)-1]).Runs {
		for _, run := range page {
			if got = append(got, run.ID); run.Waiting != (run.ID == want[0]) {
				t.Errorf("got %s", show(run))
			}
		}
	}
	if ofTask := get[runList](ann, "/v1/runs?task=t1").Runs; !slices.Equal(got, want) || len(ofTask) != 2 {
		t.Errorf("got %q, want %q, and %d of a task", got, want, len(ofTask))
	}
}

func TestTenantsAreNotToldWhereThingsAre(t *testing.T) {
	s := newSite(t)
	p := s.start(Options{Conceal: []string{"yes"}})
	ann := p.as("ann")
	run := ann.begin(order("talker"))
	ann.ends(run, abi.Done, "")
	if replies := ann.repliesTo(run, abi.OpChat); !strings.Contains(replies[0], `"content":"[redacted]"`) {
		t.Errorf("got %s", replies)
	}
	_ = p.store.Close()
	if got := ann.expect(http.StatusInternalServerError, http.MethodGet, run, ""); !strings.Contains(string(got.body), "its log says why") {
		t.Errorf("got %s", got.body)
	}
	ann.expect(http.StatusServiceUnavailable, http.MethodGet, "/healthz", "")
}

func TestRunsThatNeverBeganAreListedInTheirPlaceAndBounded(t *testing.T) {
	p := newSite(t).start(Options{})
	ann := p.as("ann")
	var want []string
	neverBegan := func() {
		id := runtime.NewRunID()
		r := &standing{ref: ref{"ann", id}, hold: hold{Stub: store.Summary{ID: id, Time: time.Now()}}}
		if err := p.keepStub(t.Context(), r, abi.Failf(abi.Cancelled, "early")); err != nil {
			t.Fatal(err)
		}
		want = slices.Insert(want, 0, id)
	}
	for range 2 {
		neverBegan()
		time.Sleep(2 * time.Millisecond) // the journal's times are in milliseconds
		want = slices.Insert(want, 0, ann.ends(ann.begin(order("quick")), abi.Done, "").ID)
		neverBegan()
	}
	var got []string
	for below := ""; len(got) <= len(want); below = "&below=" + got[len(got)-1] {
		page := get[runList](ann, "/v1/runs?limit=1"+below).Runs
		if len(page) == 0 {
			break
		}
		got = append(got, page[0].ID)
	}
	if !slices.Equal(got, want) || len(get[runList](p.as("bob"), "/v1/runs").Runs) > 0 {
		t.Errorf("got %q, want %q", got, want)
	}
	for range maxStubs {
		neverBegan()
	}
	if listed := get[runList](ann, "/v1/runs?limit=500").Runs; len(listed) != maxStubs+2 || listed[0].ID != want[0] {
		t.Errorf("%d runs are listed", len(listed))
	}
}

func TestLargeBodiesWaitOnlyForTheirOwnTenant(t *testing.T) {
	s := newSite(t)
	p := s.start(Options{ClientTimeout: time.Hour})
	ann, bob := p.as("ann"), p.as("bob")
	stalled, resume := io.Pipe()
	var senders sync.WaitGroup
	defer senders.Wait()
	defer func() { _ = resume.Close() }()
	var reading atomic.Int32
	for range largeBodies.width + 3 {
		request := ann.request(t.Context(), http.MethodPost, "/v1/runs", "")
		request.ContentLength, request.Body = -1, io.NopCloser(readerFunc(func(into []byte) (int, error) {
			reading.Add(1)
			return stalled.Read(into)
		}))
		senders.Go(func() { p.ServeHTTP(httptest.NewRecorder(), request) })
	}
	s.until("the lane is full", func() bool { return int(reading.Load()) >= largeBodies.width })
	ann.ends(ann.begin(order("quick")), abi.Done, "")
	bob.ends(bob.begin(order("quick")+strings.Repeat(" ", smallBody)), abi.Done, "")
	if got := int(reading.Load()); got != largeBodies.width {
		t.Errorf("%d bodies are read at once", got)
	}
}

type readerFunc func([]byte) (int, error)

func (f readerFunc) Read(into []byte) (int, error) { return f(into) }
