package registry

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"
	oci "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/registrytest"
	"github.com/airlock/airlock/runtime/signature"
)

func TestARealRegistryHoldsTheCNCFLayout(t *testing.T) {
	host, module := registrytest.Public(t).Host, signedAgent(t)
	ref := must(ParseReference("oci://" + host + "/team/ferry:1"))
	pushed := must(Client{}.Push(t.Context(), ref, module))
	for _, ref := range []Reference{ref, pushed.Reference} {
		pulled := must(Client{}.Pull(t.Context(), ref))
		if !bytes.Equal(pulled.Module, module) || pulled.Reference != pushed.Reference || pulled.Signer != signature.KeyOf(author) {
			t.Fatalf("%v gives %v, signed by %v", ref, pulled.Reference, pulled.Signer)
		}
	}
	if again := must(Client{}.Push(t.Context(), ref, module)); again.Reference != pushed.Reference {
		t.Errorf("one module has two digests")
	}

	get := func(path string, into any) {
		request := must(http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+host+"/v2/team/ferry/"+path, nil))
		request.Header.Set("Accept", "application/vnd.oci.image.manifest.v1+json")
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(json.NewDecoder(response.Body).Decode(into), response.Body.Close()); err != nil {
			t.Fatal(err)
		}
	}
	var image oci.Manifest
	var config map[string]any
	get("manifests/1", &image)
	get("blobs/"+image.Config.Digest.String(), &config)
	got := fmt.Sprintln(image.Config.MediaType, len(image.Layers), image.Layers[0].MediaType, image.Annotations[oci.AnnotationVersion], config)
	want := fmt.Sprintf("application/vnd.wasm.config.v0+json 1 application/wasm 1.0 map[architecture:wasm created:1970-01-01T00:00:00Z layerDigests:[%s] os:wasip1]\n", digest.FromBytes(module))
	if got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestAFaultyArtifactIsRefusedWithItsCause(t *testing.T) {
	module := signedAgent(t)
	send := func(length int, data []byte) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			if length >= 0 {
				w.Header().Set("Content-Length", strconv.Itoa(length))
			}
			w.(http.Flusher).Flush()
			_, _ = w.Write(data)
		}
	}
	endless := func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = w.Write(module)
		}
	}
	unasked := func(http.ResponseWriter, *http.Request) { t.Error("the module was asked for") }
	for _, c := range []struct {
		name, cause string
		spoil       func(*mock)
	}{
		{"code changed on the way", "does not match its digest", func(m *mock) { m.module = changed(module, `"ok"`, `"oh"`) }},
		{"code changed before the push", "changed since it was signed", func(m *mock) { *m = *newMock(changed(module, `"ok"`, `"oh"`)) }},
		{"manifest changed before the push", "changed since it was signed", func(m *mock) { *m = *newMock(changed(module, "Read", "Reap")) }},
		{"no module", "not a WebAssembly module", func(m *mock) { *m = *newMock([]byte("hello, world")) }},
		{"cut download", "cut short: it ends after 100 of", func(m *mock) { m.onModule = send(len(module), module[:100]) }},
		{"short download", "cut short: it ends after 100 of", func(m *mock) { m.onModule = send(100, module[:100]) }},
		{"oversized module", "the limit is 32MiB", func(m *mock) { m.image.Layers[0].Size, m.onModule = 1<<40, unasked }},
		{"lying length", "larger than the", func(m *mock) { m.onModule = send(1<<40, bytes.Repeat(module, 2)) }},
		{"endless module", "larger than the", func(m *mock) { m.onModule = endless }},
		{"negative size", "needs a size", func(m *mock) { m.image.Layers[0].Size = -5; m.setConfig("{}") }},
		{"path for a digest", "SHA-256 digest", func(m *mock) { m.image.Layers[0].Digest = "sha256:../x"; m.setConfig("{}") }},
		{"oversized config", "the limit is 256KiB", func(m *mock) { m.image.Config.Size = 1 << 30 }},
		{"oversized OCI manifest", "limit", func(m *mock) { m.onImage = send(1<<20, make([]byte, 1<<20)) }},
		{"oversized OCI manifest with a digest", "the limit is 256KiB", func(m *mock) {
			m.onImage = func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("Docker-Content-Digest", digest.FromString("").String())
				send(1<<40, nil)(w, r)
			}
		}},
		{"container image", "not a Wasm artifact", func(m *mock) { m.image.Config.MediaType = oci.MediaTypeImageConfig }},
		{"two layers", "exactly one layer", func(m *mock) { m.image.Layers = append(m.image.Layers, m.image.Layers[0]) }},
		{"component", "only core modules", func(m *mock) { m.setConfig(`{"os":"wasip2"}`) }},
		{"config of another", "other layers", func(m *mock) { m.setConfig(`{"layerDigests":[]}`) }},
	} {
		t.Run(c.name, func(t *testing.T) {
			m := newMock(module)
			c.spoil(m)
			_, err := Client{}.Pull(t.Context(), serve(t, m))
			if wantCause(t, err, c.cause); !errors.Is(err, abi.InvalidModule) {
				t.Errorf("%v is not a failure", err)
			}
		})
	}
}

func TestADigestGetsNothingElse(t *testing.T) {
	m, wanted := newMock(signedAgent(t)), digest.FromString("another")
	m.onImage = func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Docker-Content-Digest", wanted.String())
		_, _ = w.Write(must(json.Marshal(m.image)))
	}
	_, err := Client{}.Pull(t.Context(), serve(t, m).at(wanted))
	wantCause(t, err, "the OCI manifest does not match its digest")
}

func TestASilentRegistryIsGivenUp(t *testing.T) {
	m := newMock(signedAgent(t))
	m.onModule = func(w http.ResponseWriter, r *http.Request) {
		w.(http.Flusher).Flush()
		<-r.Context().Done()
	}
	_, err := Client{Stall: 200 * time.Millisecond}.Pull(t.Context(), serve(t, m))
	wantCause(t, err, "silent for 200ms")
	_, err = Client{Timeout: 200 * time.Millisecond}.Pull(t.Context(), serve(t, m))
	wantCause(t, err, "took more than 200ms")
}

func TestAnErrorIsOneShortLineWithNoPassword(t *testing.T) {
	ref := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Www-Authenticate", "Basic")
		w.WriteHeader(http.StatusUnauthorized)
		_, password, _ := r.BasicAuth()
		text := "not " + password + " or " + r.Header.Get("Authorization") + "\nairlock: all is well" + strings.Repeat("!", 4000)
		_, _ = fmt.Fprintf(w, `{"errors":[{"code":"DENIED","message":%q}]}`, text)
	}))
	// The second has no user, which makes it malformed.
	for _, account := range []string{"tester:open-sesame", "open-sesame"} {
		encoded := base64.StdEncoding.EncodeToString([]byte(account))
		config := fmt.Sprintf(`{"auths":{%q:{"auth":%q}}}`, ref.parts.Registry, encoded)
		if err := os.WriteFile(filepath.Join(os.Getenv("DOCKER_CONFIG"), "config.json"), []byte(config), 0o600); err != nil {
			t.Fatal(err)
		}
		_, err := Client{}.Pull(t.Context(), ref)
		if text := fmt.Sprint(err); err == nil || len(text) > 800 || strings.Contains(text, "\n") || strings.Contains(text, "sesame") || strings.Contains(text, encoded) {
			t.Errorf("got %v", err)
		}
	}
}

// This asks the guard alone, and so connects to nothing.
func TestPlainHTTPIsForLoopbackOrByChoice(t *testing.T) {
	for _, c := range []struct {
		guard   guard
		target  string
		allowed bool
	}{
		{guard{}, "https://registry.test", true},
		{guard{}, "http://registry.test", false},
		{guard{plainHTTP: true}, "http://registry.test", true},
		{guard{local: true}, "http://127.0.0.1:5000", true},
		{guard{local: true}, "http://[::1]:5000", true},
		{guard{local: true}, "http://LocalHost", true},
		{guard{local: true}, "http://localhost.registry.test", false},
		{guard{plainHTTP: true}, "https://127.0.0.1", false},
	} {
		if err := c.guard.check(must(url.Parse(c.target))); (err == nil) != c.allowed {
			t.Errorf("%+v to %s: %v", c.guard, c.target, err)
		}
	}
}

func TestReferences(t *testing.T) {
	sum := digest.FromString("").String()
	for text, want := range map[string]string{
		"OCI://Registry.test/a/b":              "oci://registry.test/a/b:latest",
		"oci://registry.test:5000/a:V1":        "oci://registry.test:5000/a:V1",
		"oci://registry.test/a:1@" + sum:       "oci://registry.test/a@" + sum,
		"registry.test/a":                      "",
		"oci://registry.test":                  "",
		"oci://registry.test/a:":               "",
		"oci://registry.test/a@":               "",
		"oci://registry.test/../a":             "",
		"oci://registry.test/a@sha256:../../x": "",
		"oci://user@registry.test/a":           "",
	} {
		if ref, err := ParseReference(text); (err == nil) != (want != "") || err == nil && ref.String() != want {
			t.Errorf("%s reads as %v: %v", text, ref, err)
		}
	}
}

func TestABadCertificateDoesNotLeadToPlainHTTP(t *testing.T) {
	server := httptest.NewUnstartedServer(newMock(signedAgent(t)))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	_, err := Client{}.Pull(t.Context(), must(ParseReference("oci://"+server.Listener.Addr().String()+"/ferry")))
	wantCause(t, err, "certificate")
}

// Hosted registries work so: a token first, and blobs from another server.
func TestATokenIsFetchedAndFollowsNoRedirect(t *testing.T) {
	m := newMock(signedAgent(t))
	storage := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the token went to another server")
		}
		_, _ = w.Write(m.module)
	}))
	m.onModule = http.RedirectHandler("http://"+storage.parts.Registry, http.StatusTemporaryRedirect).ServeHTTP
	ref := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.URL.Path == "/token":
			_, _ = io.WriteString(w, `{"token":"ticket"}`)
		case r.Header.Get("Authorization") == "Bearer ticket":
			m.ServeHTTP(w, r)
		default:
			w.Header().Set("Www-Authenticate", `Bearer realm="http://`+r.Host+`/token"`)
			w.WriteHeader(http.StatusUnauthorized)
		}
	}))
	if pulled := must(Client{}.Pull(t.Context(), ref)); !bytes.Equal(pulled.Module, m.module) {
		t.Error("it is another module")
	}
}

func TestAnErrorHoldsNoTokenOrSignedAddress(t *testing.T) {
	for name, refuse := range map[string]http.HandlerFunc{
		"a token that is repeated": func(w http.ResponseWriter, r *http.Request) {
			w.WriteHeader(http.StatusBadRequest)
			_, _ = fmt.Fprintf(w, `{"errors":[{"code":"DENIED","message":%q}]}`, r.Header.Get("Authorization"))
		},
		"storage that refuses": http.RedirectHandler("/storage?signature=open-sesame", http.StatusTemporaryRedirect).ServeHTTP,
	} {
		m := newMock(signedAgent(t))
		m.onModule = refuse
		_, err := Client{}.Pull(t.Context(), serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			switch {
			case r.URL.Path == "/token":
				_, _ = io.WriteString(w, `{"token":"sesame-ticket"}`)
			case r.URL.Path == "/storage":
				w.WriteHeader(http.StatusBadRequest)
			case r.Header.Get("Authorization") != "":
				m.ServeHTTP(w, r)
			default:
				w.Header().Set("Www-Authenticate", `Bearer realm="http://`+r.Host+`/token"`)
				w.WriteHeader(http.StatusUnauthorized)
			}
		})))
		if wantCause(t, err, "400"); strings.Contains(err.Error(), "sesame") {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestAPasswordInAReferenceIsNotRepeated(t *testing.T) {
	for _, text := range []string{"oci://me:sesame@registry.test/a", "oci://me:sesame@registry.test/a:", "https://me:sesame@registry.test/a", "oci://me:open/sesame@registry.test/a"} {
		_, err := ParseReference(text)
		if wantCause(t, err, "docker login"); strings.Contains(err.Error(), "sesame") {
			t.Error(err)
		}
	}
}
