// Package openai is a [host.Model] for OpenAI's chat API and the servers that
// imitate it, such as llama.cpp, vLLM, Ollama, DeepSeek and Gemini.
//
// Start with [New]. docs/models.md lists how servers differ and what is done
// about it. It reads no environment variables but those of a proxy.
package openai

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/airlock/airlock/host"
)

const (
	defaultBaseURL          = "https://api.openai.com/v1"
	defaultStallTimeout     = 10 * time.Minute
	defaultMaxResponseBytes = 64 << 20
)

// Options configure a [Model]. Only Model is required.
type Options struct {
	// Model is the name by which the server knows the model.
	Model string
	// BaseURL is what comes before /chat/completions, and is OpenAI's by
	// default. Its query is sent with each request. A user and password in it
	// are sent unless there is an APIKey, which needs the same header.
	BaseURL string
	// APIKey is sent as a bearer token. Local servers need none.
	APIKey string
	// HTTPClient is the place for a private certificate authority.
	// It is copied, and its redirect policy is replaced.
	HTTPClient *http.Client
	// CapField fixes the field that carries the output cap: "max_tokens" or
	// "max_completion_tokens". By default it is guessed, and changed if the
	// server rejects it.
	CapField string
	// StallTimeout bounds the wait for the first output, and for each piece
	// after it. The default is 10 minutes, because local servers queue calls.
	StallTimeout time.Duration
	// MaxResponseBytes bounds one response's body, framing included. The
	// default is 64 MiB, which holds about 200,000 streamed tokens.
	MaxResponseBytes int64
}

// A Model is one model on one server. It is safe for concurrent use.
type Model struct {
	name             string
	apiKey           string
	baseURL          *url.URL
	client           atomic.Pointer[http.Client]
	stallTimeout     time.Duration
	maxResponseBytes int64
	dialect          *dialect
	secrets          secrets
}

var _ host.Model = (*Model)(nil)

// New checks the options and returns a model. It does not contact the server.
func New(options Options) (*Model, error) {
	// A key that was read from a file often ends in a newline.
	options.APIKey = strings.TrimSpace(options.APIKey)
	if err := options.validate(); err != nil {
		return nil, fmt.Errorf("openai: %w", err)
	}
	baseURL, err := parseBaseURL(cmp.Or(options.BaseURL, defaultBaseURL))
	if err != nil {
		return nil, fmt.Errorf("openai: %w", err)
	}
	m := &Model{
		name:             options.Model,
		apiKey:           options.APIKey,
		baseURL:          baseURL,
		stallTimeout:     cmp.Or(options.StallTimeout, defaultStallTimeout),
		maxResponseBytes: cmp.Or(options.MaxResponseBytes, defaultMaxResponseBytes),
		dialect:          newDialect(options.CapField, baseURL.Hostname(), options.Model),
		secrets:          newSecrets(options.APIKey, baseURL),
	}
	m.client.Store(newClient(options.HTTPClient))
	return m, nil
}

// Name returns the model's name as it was given in [Options].
func (m *Model) Name() string { return m.name }

func (o Options) validate() error {
	switch {
	case strings.TrimSpace(o.Model) == "":
		return errors.New("no model is named")
	case strings.ContainsFunc(o.APIKey, unicode.IsControl):
		return errors.New("the API key holds a control character")
	case o.CapField != "" && o.CapField != fieldMaxTokens && o.CapField != fieldMaxCompletionTokens:
		return fmt.Errorf("CapField %.40q is not %s or %s", o.CapField, fieldMaxTokens, fieldMaxCompletionTokens)
	case o.StallTimeout < 0:
		return errors.New("StallTimeout is negative")
	case o.MaxResponseBytes < 0:
		return errors.New("MaxResponseBytes is negative")
	}
	return nil
}

// parseBaseURL never quotes the URL, since a broken one may hold a password anywhere.
func parseBaseURL(text string) (*url.URL, error) {
	parsed, err := url.Parse(strings.TrimSpace(text))
	if err != nil || parsed.Hostname() == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return nil, errors.New("the base URL is not an http or https URL such as http://localhost:8080/v1")
	}
	parsed.Path, parsed.RawPath = strings.TrimRight(parsed.Path, "/"), strings.TrimRight(parsed.RawPath, "/")
	if strings.HasSuffix(parsed.Path, "/chat/completions") {
		return nil, errors.New("the base URL must end before /chat/completions")
	}
	return parsed, nil
}

// address is the base URL without its credentials and query.
func (m *Model) address() string {
	return m.baseURL.Scheme + "://" + m.baseURL.Host + m.baseURL.EscapedPath()
}
