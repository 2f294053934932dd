package registry

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/limittest"
)

func TestLimits(t *testing.T) {
	module := signedAgent(t)
	pull := func(handler http.Handler) any {
		_, err := Client{}.Pull(t.Context(), serve(t, handler))
		return err
	}
	limittest.Edge(t, "registry.metadata", func(n int) any {
		m := newMock(module)
		m.setConfig(string(m.config) + strings.Repeat(" ", n-len(m.config)))
		return pull(m)
	}, "invalid_module", "config", "the limit is 256KiB")
	limittest.Edge(t, "registry.metadata", func(n int) any {
		m := newMock(module)
		image := string(must(json.Marshal(m.image)))
		m.onImage = func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", strconv.Itoa(n))
			_, _ = io.WriteString(w, image+strings.Repeat(" ", n-len(image)))
		}
		return pull(m)
	}, "invalid_module", "OCI manifest", "256KiB")
	limittest.Edge(t, "registry.headers", func(n int) any {
		m := newMock(module)
		m.onModule = func(w http.ResponseWriter, _ *http.Request) {
			if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				_, _ = io.WriteString(conn, limittest.Padded("HTTP/1.1 200 OK\r\nFiller: …\r\n\r\n", n)+string(module))
				_ = conn.Close()
			}
		}
		return pull(m)
	}, "headers exceeded 65536 bytes")
	limittest.Edge(t, "registry.annotation", func(n int) any {
		image, _ := pack(module, abi.Manifest{Description: limittest.Text(n)})
		return fmt.Sprint(n-len(image.Annotations[oci.AnnotationDescription]), " cut")
	}, "1 cut")
}

type busyFor struct{ tries *int }

func (b busyFor) RoundTrip(*http.Request) (*http.Response, error) {
	if *b.tries--; *b.tries >= 0 {
		return &http.Response{StatusCode: http.StatusServiceUnavailable, Body: http.NoBody}, nil
	}
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

func TestLimitsOfTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limittest.Edge(t, "registry.retries", func(n int) any {
			response, err := retrying(busyFor{&n}).RoundTrip(must(http.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil)))
			if err != nil {
				return err
			}
			defer func() { _ = response.Body.Close() }()
			return response.StatusCode
		}, "503")
		err := Client{}.connect(t.Context(), Reference{}, func(ctx context.Context, _ *connection) error {
			deadline, _ := ctx.Deadline()
			limittest.Pin(t, "registry.timeout", time.Until(deadline))
			return os.ErrDeadlineExceeded
		})
		wantCause(t, err, fmt.Sprint("silent for ", time.Duration(limittest.Figure(t, "registry.stall"))))
	})
}
