package registry

import (
	"bytes"
	"crypto/ed25519"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/internal/guesttest"
	"github.com/airlock/airlock/runtime/signature"
)

var author = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func signedAgent(t *testing.T) []byte {
	manifest := abi.Manifest{Name: "ferry", Version: "1.0", Tools: []string{"Read"}}
	return must(signature.Sign(must(manifest.AppendTo(guesttest.Module(t, "modules/finish"))), author))
}

// A mock serves one artifact under any name, with whatever faults a test puts in.
type mock struct {
	image          oci.Manifest
	config, module []byte
	// The handlers stand in for the honest ones.
	onImage, onModule http.HandlerFunc
}

func newMock(module []byte) *mock {
	m := &mock{module: module}
	m.image, m.config = pack(module, abi.Manifest{Name: "ferry"})
	return m
}

func (m *mock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	isImage := strings.Contains(r.URL.Path, "/manifests/")
	if isImage {
		w.Header().Set("Content-Type", oci.MediaTypeImageManifest)
	}
	switch {
	case isImage && m.onImage != nil:
		m.onImage(w, r)
	case isImage:
		_, _ = w.Write(must(json.Marshal(m.image)))
	case path.Base(r.URL.Path) == m.image.Config.Digest.String():
		_, _ = w.Write(m.config)
	case m.onModule != nil:
		m.onModule(w, r)
	default:
		_, _ = w.Write(m.module)
	}
}

func (m *mock) setConfig(text string) {
	m.config, m.image.Config.Digest, m.image.Config.Size = []byte(text), digest.FromString(text), int64(len(text))
}

// serve keeps the user's own credentials out of the test.
func serve(t *testing.T, handler http.Handler) Reference {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return must(ParseReference("oci://" + server.Listener.Addr().String() + "/ferry:1"))
}

func changed(data []byte, from, to string) []byte {
	return bytes.Replace(data, []byte(from), []byte(to), 1)
}

func wantCause(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Fatalf("got %v, want %q", err, cause)
	}
}
