package openai

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

// The values of [host.ModelError.Setting].
const (
	settingBaseURL = "base-url"
	settingModel   = "model"
	settingAPIKey  = "api-key"
	settingWindow  = "window"
)

// explain turns whatever ended an attempt into what the runtime should do.
func (a *attempt) explain(err error) *host.ModelError {
	m := a.model
	if c, ok := errors.AsType[*complaint](err); ok {
		return a.explainComplaint(c)
	}
	if e, ok := errors.AsType[*abortedError](err); ok {
		return &host.ModelError{Message: m.describe(e.problem, e.sample), Retry: true}
	}
	if e, ok := errors.AsType[*malformedError](err); ok {
		if a.events.streaming || a.reply.hasChoice {
			return &host.ModelError{Message: m.describe(e.problem, e.sample), Retry: true}
		}
		// Whatever answered is not a model server.
		return &host.ModelError{
			Message: m.describe(e.problem+m.pathHint(), e.sample), Setting: settingBaseURL,
			Unbilled: strings.HasPrefix(e.sample, htmlPage),
		}
	}
	if e, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return &host.ModelError{Message: m.describe(fmt.Sprintf("sent more than %v (MaxResponseBytes)", abi.Size(e.Limit)), "")}
	}
	if errors.Is(err, errEventTooLong) {
		return &host.ModelError{Message: m.describe(fmt.Sprintf("sent more than %v in one piece", abi.Size(maxEventBytes)), "")}
	}
	return a.explainTransport(err)
}

func (a *attempt) explainTransport(err error) *host.ModelError {
	if e, ok := errors.AsType[*url.Error](err); ok {
		err = e.Err // The wrapper repeats the URL, query and all.
	}
	e := &host.ModelError{Retry: true, Setting: settingBaseURL, Unbilled: a.connection.failed()}
	cause, detail := "gave no answer", err.Error()
	switch {
	case errors.Is(err, errStalled):
		cause, detail = fmt.Sprintf("sent no output for %v (StallTimeout)", a.model.stallTimeout), ""
	case e.Unbilled:
		cause, e.Retry = "cannot be reached", !isMisconfigured(err)
	case a.events != nil:
		cause, e.Setting = "cut its reply short", ""
	}
	e.Message = a.model.describe(cause, detail)
	return e
}

// isMisconfigured reports a failure to connect that waiting will not mend.
func isMisconfigured(err error) bool {
	if e, ok := errors.AsType[*net.DNSError](err); ok {
		return e.IsNotFound
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	return untrusted || errors.Is(err, http.ErrSchemeMismatch)
}

// describe writes an error's message. Text from outside belongs in foreign.
func (m *Model) describe(cause, foreign string) string {
	message := "the model server at " + m.secrets.redact(m.address()) + " " + cause
	if quoted := m.secrets.quote(foreign); quoted != "" {
		message += ": " + quoted
	}
	return message
}

func (m *Model) pathHint() string {
	if strings.HasSuffix(m.baseURL.Path, "/v1") {
		return ""
	}
	return "; most base URLs end in /v1"
}

func withoutCredentials(location string) string {
	parsed, err := url.Parse(location)
	if err != nil {
		return ""
	}
	return (&url.URL{Scheme: parsed.Scheme, Host: parsed.Host, Path: parsed.Path}).String()
}
