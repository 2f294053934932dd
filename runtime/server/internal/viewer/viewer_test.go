package viewer_test

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/airlock/airlock/runtime/server/internal/viewer"
)

func ask(method, path, etag string) *httptest.ResponseRecorder {
	request, answer := httptest.NewRequest(method, path, nil), httptest.NewRecorder()
	request.Header.Set("If-None-Match", etag)
	viewer.Handler().ServeHTTP(answer, request)
	return answer
}

func TestEveryFileIsServedWithItsTypeAndThePolicy(t *testing.T) {
	err := fs.WalkDir(os.DirFS("page"), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		got := ask(http.MethodGet, "/"+path, "")
		if header := got.Header(); got.Code != http.StatusOK || header.Get("Content-Type") == "" ||
			!strings.HasPrefix(header.Get("Content-Security-Policy"), "default-src 'self';") {
			t.Errorf("%s: got %d, %v", path, got.Code, header)
		}
		if again := ask(http.MethodGet, "/"+path, got.Header().Get("ETag")); again.Code != http.StatusNotModified {
			t.Errorf("%s is sent again, with the status %d", path, again.Code)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestNothingElseIsServed(t *testing.T) {
	for _, path := range []string{"/assets", "/assets/", "/assets/../../viewer.go", "/types.d.ts", "/v1/runs", "//"} {
		if got := ask(http.MethodGet, path, "").Code; got != http.StatusNotFound {
			t.Errorf("%s: got %d", path, got)
		}
	}
	if got := ask(http.MethodPost, "/", "").Code; got != http.StatusMethodNotAllowed {
		t.Errorf("a POST got %d", got)
	}
}
