package openai_test

import (
	"encoding/base64"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/host/openai"
)

func TestAnEchoedKeyIsHidden(t *testing.T) {
	const key = "sk-Q7w/E8r+T9y0U1i2O3p4A5s6"
	for name, r := range map[string]response{
		"whole":           {Status: 401, Content: "Bearer " + key},
		"in part":         {Status: 401, Content: key[:16] + "..."},
		"escaped":         {Status: 400, Content: url.QueryEscape(key)},
		"where it is cut": {Status: 500, Content: strings.Repeat(".", 490) + key},
		"in a page":       {Body: "<title>" + key + "</title>"},
		"in a stream":     {Body: events(hello, `{"error":"`+key+`"}`)},
		"in junk":         {Body: events(key)},
		"as a reason":     {Body: events(`{"choices":[{"finish_reason":"` + key + `"}]}`)},
		"in a redirect":   {Status: 302, Header: http.Header{"Location": {"/" + key}}},
	} {
		_, err := newModel(t, always(t, r).URL, openai.Options{APIKey: key}).Complete(t.Context(), ask("?"))
		if err == nil || strings.Contains(strings.ToLower(err.Error()), "q7w") || !strings.Contains(err.Error(), "[redacted]") {
			t.Errorf("%s: error = %v", name, err)
		}
	}
}

func TestURLCredentialsAreSentAndHidden(t *testing.T) {
	basic := base64.StdEncoding.EncodeToString([]byte("alice:p@ssword"))
	echoing := serveRaw(t, func(w http.ResponseWriter, r *http.Request) {
		user, password, _ := r.BasicAuth()
		if user != "alice" || password != "p@ssword" || r.URL.Query().Get("key") != "t0ken" {
			t.Errorf("got %s:%s at %s", user, password, r.URL)
		}
		http.Error(w, strings.Join([]string{user, password, r.Header.Get("Authorization"), r.URL.String()}, " "), http.StatusForbidden)
	})
	dead := always(t, response{})
	dead.Close()

	for _, baseURL := range []string{dead.URL, echoing} {
		baseURL = strings.Replace(baseURL, "://", "://alice:p%40ssword@", 1) + "?key=t0ken"
		_, err := newModel(t, baseURL, openai.Options{}).Complete(t.Context(), ask("?"))
		for _, secret := range []string{"alice", "ssword", "t0ken", basic} {
			if err == nil || strings.Contains(err.Error(), secret) {
				t.Errorf("error = %v, want one without %s", err, secret)
			}
		}
	}
}

func TestAShortKeyLeavesOtherWordsAlone(t *testing.T) {
	server := always(t, response{Status: 400, Content: "next, x is extra"})
	_, err := newModel(t, server.URL, openai.Options{APIKey: "x"}).Complete(t.Context(), ask("?"))
	wantError(t, err, host.ModelError{Message: "next, [redacted] is extra", Unbilled: true})
}
