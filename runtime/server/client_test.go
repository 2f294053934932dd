package server

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/feed"
	"github.com/airlock/airlock/runtime/journal/view"
	"github.com/airlock/airlock/runtime/store"
)

// contract is the OpenAPI document, made to refuse the fields that it does not list.
var contract = sync.OnceValue(func() *openapi3.T {
	document := must(openapi3.NewLoader().LoadFromData(must(json.Marshal(openAPI(routes())))))
	for _, schema := range document.Components.Schemas {
		schema.Value.AdditionalProperties.Has = new(false)
	}
	return document
})

var routeFinder = sync.OnceValue(func() *http.ServeMux {
	mux := http.NewServeMux()
	for _, r := range routes() {
		mux.Handle(r.method+" "+r.path, http.NotFoundHandler())
	}
	return mux
})

// A client checks every reply against the contract.
type client struct {
	*site
	url, token string
}

type reply struct {
	status int
	header http.Header
	body   []byte
}

func (c client) request(ctx context.Context, method, path, body string, headers ...string) *http.Request {
	request := must(http.NewRequestWithContext(ctx, method, c.url+path, strings.NewReader(body)))
	if request.Close = true; c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	for i := 0; i < len(headers); i += 2 {
		if request.Header.Set(headers[i], headers[i+1]); headers[i] == "Host" {
			request.Host = headers[i+1]
		}
	}
	return request
}

func (c client) do(method, path, body string, headers ...string) reply {
	c.Helper()
	request := c.request(c.Context(), method, path, body, headers...)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		c.Errorf("%s %s: %v", method, path, err)
		return reply{}
	}
	defer func() { _ = response.Body.Close() }()
	got := reply{response.StatusCode, response.Header, must(io.ReadAll(response.Body))}
	if err := conforms(request, got); err != nil {
		c.Errorf("%s %s breaks the contract: %.1000v", method, path, err)
	}
	return got
}

func conforms(request *http.Request, got reply) error {
	_, pattern := routeFinder().Handler(request)
	method, path, known := strings.Cut(pattern, " ")
	if !known {
		return nil
	}
	responses := contract().Paths.Value(strings.Replace(path, "...", "", 1)).GetOperation(method).Responses
	described := responses.Status(got.status)
	if got.status >= http.StatusBadRequest {
		described = responses.Default()
	}
	if described == nil {
		return fmt.Errorf("the status %d is not described", got.status)
	}
	media := got.header.Get("Content-Type")
	content := described.Value.Content.Get(media)
	if content == nil && len(got.body) > 0 {
		return fmt.Errorf("the type %q is not described", media)
	} else if media != jsonMedia {
		return nil
	}
	var value any
	if err := json.Unmarshal(got.body, &value); err != nil {
		return err
	}
	return content.Schema.Value.VisitJSON(value)
}

func (c client) expect(status int, method, path, body string, headers ...string) reply {
	c.Helper()
	got := c.do(method, path, body, headers...)
	if got.status != status {
		c.Fatalf("%s %s %.200s: got %d, want %d: %.500s", method, path, body, got.status, status, got.body)
	}
	return got
}

func as[T any](got reply) (value T) {
	if err := json.Unmarshal(got.body, &value); err != nil {
		panic(fmt.Sprintf("%v: %s", err, got.body))
	}
	return value
}

func get[T any](c client, path string) T {
	c.Helper()
	return as[T](c.expect(http.StatusOK, http.MethodGet, path, ""))
}

func (c client) post(status int, path, body string, headers ...string) Run {
	c.Helper()
	return as[Run](c.expect(status, http.MethodPost, path, body, headers...))
}

// begin starts a run, and returns its path.
func (c client) begin(body string) string {
	c.Helper()
	return "/v1/runs/" + c.post(http.StatusAccepted, "/v1/runs", body).ID
}

func (c client) await(run string, holds func(Run) bool) (got Run) {
	c.Helper()
	c.until("the run is as wanted", func() bool {
		got = get[Run](c, run)
		return holds(got)
	})
	return got
}

func (c client) ends(run string, status abi.Status, reason abi.Reason) Run {
	c.Helper()
	got := c.await(run, func(r Run) bool { return r.Status != store.Running })
	if got.Status != status || got.Reason != reason || got.Result == nil || got.Result.Status != status {
		c.Fatalf("want %s %s, got %s", status, reason, show(got))
	}
	return got
}

func (c client) waits(run string) Run {
	c.Helper()
	got := get[Run](c, run+"?wait=1m")
	if !got.Waiting {
		c.Fatalf("want a run that waits, got %s", show(got))
	}
	return got
}

func (c client) answer(status int, run, question, text string) {
	c.Helper()
	c.post(status, run+"/answer", show(answers{question, []string{text}}))
}

// repliesTo lists what the root was told for each request of one kind.
func (c client) repliesTo(run string, op abi.Op) (replies []string) {
	c.Helper()
	for _, frame := range get[struct{ Frames []view.Frame }](c, run+"/agents/0/frames").Frames {
		if frame.Op == op {
			detail := get[struct {
				Reply struct{ JSON json.RawMessage }
			}](c, fmt.Sprint(run, "/agents/0/frames/", frame.Seq))
			replies = append(replies, string(detail.Reply.JSON))
		}
	}
	return replies
}

// follow opens a run's stream. A keep-alive is the zero entry.
func (c client) follow(run string, headers ...string) iter.Seq[feed.Entry] {
	c.Helper()
	response, err := http.DefaultClient.Do(c.request(c.Context(), http.MethodGet, run+"/events", "", headers...)) //nolint:bodyclose // the iterator does
	if err != nil || response.StatusCode != http.StatusOK {
		c.Fatalf("got %v, %v", response, err)
	}
	return func(yield func(feed.Entry) bool) {
		defer func() { _ = response.Body.Close() }()
		var entry feed.Entry
		for lines := bufio.NewScanner(response.Body); lines.Scan(); {
			switch field, value, _ := bytes.Cut(lines.Bytes(), []byte(": ")); string(field) {
			case "id":
				entry.Number = must(strconv.ParseInt(string(value), 10, 64))
			case "data":
				entry.Event = as[runtime.Event](reply{body: value})
				if err := contract().Components.Schemas["RuntimeEvent"].Value.VisitJSON(as[any](reply{body: value})); err != nil {
					c.Error(err)
				}
			case "":
				if !yield(entry) {
					return
				}
				entry = feed.Entry{}
			}
		}
	}
}

// story spells events as "1:started 2:finished 0:end".
func story(entries iter.Seq[feed.Entry]) string {
	var words []string
	for entry := range entries {
		if entry.Event.Kind != "" {
			words = append(words, fmt.Sprint(entry.Number, ":", entry.Event.Kind))
		}
	}
	return strings.Join(words, " ")
}
