package main

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/airlock/airlock/abi"
)

// A collector keeps what is posted to it with the right key, by path.
type collector struct {
	url    string
	mu     sync.Mutex
	posted map[string][]byte
}

func newCollector(t *testing.T) *collector {
	c := &collector{posted: map[string][]byte{}}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil || r.Header.Get("Key") != "right" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		// Protocol buffers that are joined read as one.
		c.posted[r.URL.Path] = append(c.posted[r.URL.Path], body...)
	}))
	t.Cleanup(server.Close)
	c.url = server.URL
	return c
}

func (c *collector) got(path string) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.posted[path]
}

func (c *collector) env(key string) []string {
	return []string{"AIRLOCK_HOME=" + sharedHome, "OTEL_EXPORTER_OTLP_ENDPOINT=" + c.url, "OTEL_EXPORTER_OTLP_HEADERS=key=" + key, "OTEL_SERVICE_NAME=ferries"}
}

func (c *collector) spans(t *testing.T) (names []string) {
	var traces tracepb.TracesData
	if err := proto.Unmarshal(c.got("/v1/traces"), &traces); err != nil {
		t.Fatal(err)
	}
	for _, batch := range traces.GetResourceSpans() {
		for _, span := range batch.GetScopeSpans()[0].GetSpans() {
			names = append(names, span.GetName())
		}
	}
	return names
}

func TestTelemetryReachesTheCollectorBeforeTheExit(t *testing.T) {
	module, c := filepath.Join(t.TempDir(), "asker.wasm"), newCollector(t)
	chat := `{"op":"chat","messages":[{"role":"user","content":"confidential"}]}`
	if err := os.WriteFile(module, sender(abi.ImportModule, abi.RunExport, []string{chat, chat, `{"op":"finish","result":{"conclusion":"confidential"}}`}), 0o600); err != nil {
		t.Fatal(err)
	}
	airlock := func(key string, args ...string) (result abi.Result, notices string) {
		var stderr bytes.Buffer
		command := exec.CommandContext(t.Context(), "airlock", append(args, "--json")...)
		command.Env, command.Stderr = c.env(key), &stderr
		if stdout, err := command.Output(); abi.Decode(stdout, &result) != nil || result.OK != (err == nil) {
			t.Fatalf("%v: %s%s", err, stdout, &stderr)
		}
		return result, stderr.String()
	}
	stopped, _ := airlock("right", "run", module, "confidential", "--model-calls", "1")
	if result, notices := airlock("right", "resume", stopped.RunID, "--model-calls", "2"); !result.OK || strings.Contains(notices, "telemetry") {
		t.Errorf("got %+v and %q", result, notices)
	}
	if got, attempt := c.spans(t), []string{"chat offline-bm25", "invoke_agent " + stopped.Agent}; !slices.Equal(got, slices.Repeat(attempt, 2)) {
		t.Errorf("the spans are %q, want %q twice", got, attempt)
	}
	for path, want := range map[string]string{"/v1/traces": stopped.RunID, "/v1/metrics": "gen_ai.client.token.usage"} {
		got := string(c.got(path))
		if !strings.Contains(got, want) || !strings.Contains(got, "ferries") || !strings.Contains(got, "calls_exceeded") || strings.Contains(got, "confidential") {
			t.Errorf("%s got %q", path, got)
		}
	}
	if result, notices := airlock("wrong", "run", module, "confidential"); !result.OK || !strings.Contains(notices, "airlock: telemetry: ") || !strings.Contains(notices, "401") {
		t.Errorf("with a collector that refuses, got %+v and %q", result, notices)
	}
}

// No exporter is made here, so nothing can be sent.
func TestTelemetryIsExportedOnlyToAnAddressThatIsSet(t *testing.T) {
	const endpoint = "OTEL_EXPORTER_OTLP_ENDPOINT=https://collector.example "
	for variables, want := range map[string]string{
		"":                          "off",
		"OTEL_TRACES_EXPORTER=otlp": "off",
		"OTEL_EXPORTER_OTLP_METRICS_ENDPOINT=https://collector.example": "off",
		"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=https://collector.example":  "on",
		"OTEL_EXPORTER_OTLP_ENDPOINT=collector.example:4318":            "OTEL_EXPORTER_OTLP_ENDPOINT is not",
		"OTEL_EXPORTER_OTLP_ENDPOINT=http://:4318":                      "OTEL_EXPORTER_OTLP_ENDPOINT is not",
		endpoint + "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=http://%":        "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT is not",
		endpoint + "OTEL_EXPORTER_OTLP_PROTOCOL=grpc":                   "only OTLP over HTTP",
		endpoint + "OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf":          "on",
		endpoint + "OTEL_TRACES_EXPORTER=console,OTLP":                  "on",
		endpoint + "OTEL_TRACES_EXPORTER=none":                          "off",
		endpoint + "OTEL_SDK_DISABLED=TRUE":                             "off",
	} {
		t.Run("", func(t *testing.T) {
			for _, pair := range os.Environ() {
				if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "OTEL_") {
					t.Setenv(name, "")
				}
			}
			for pair := range strings.FieldsSeq(variables) {
				name, value, _ := strings.Cut(pair, "=")
				t.Setenv(name, value)
			}
			on, err := exports("TRACES")
			if on != (want == "on") || (err == nil) != (want == "on" || want == "off") || err != nil && !strings.Contains(err.Error(), want) {
				t.Errorf("with %q, got %v and %v, want %s", variables, on, err, want)
			}
		})
	}
}
