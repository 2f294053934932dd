package openai

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"

	"github.com/airlock/airlock/host"
)

// statusProxyTimeout is Cloudflare's status for an origin that took too long.
const statusProxyTimeout = 524

// Servers share no codes for these causes, so their wording has to tell.
var (
	contextFull = regexp.MustCompile(`context.length.exceeded|maximum (context|model|prompt) length|` +
		`exceed[^.]{0,40}context.(size|window|length|limit)|context (size|window)[^.]{0,20}exceeded|` +
		`(prompt|input) is too long|input token count.{0,40}exceeds|greater than the context length|` +
		`longer than the model's context|reduce the length of the messages`)
	quotaSpent   = regexp.MustCompile(`insufficient.(quota|balance|credits)|credit balance|billing.hard.limit`)
	badKey       = regexp.MustCompile(`invalid.api.key|api.key.(not.valid|invalid)|valid api key|authentication_error`)
	unknownModel = regexp.MustCompile(`\bmodels?\b.{0,200}(not found|not exist)|model_not_found|` +
		`(unknown|invalid|no such|not a valid) model|^model: `)
)

// explainComplaint decides what a server's error means for the runtime.
func (a *attempt) explainComplaint(c *complaint) *host.ModelError {
	cause, e := a.diagnose(c)
	if c.header != nil {
		cause += fmt.Sprintf(" (HTTP %d)", c.status)
	}
	e.Message = a.model.describe(cause, c.message)
	if e.Retry {
		e.RetryAfter = retryAfter(c.header)
	}
	switch {
	case c.header != nil:
		// Behind a gateway that gave up waiting, the model may have run to its end.
		e.Unbilled = c.status != http.StatusGatewayTimeout && c.status != statusProxyTimeout
	case a.reply.meter.bytes == 0:
		e.Unbilled = e.Setting != "" || c.status/100 == 4 || c.status == http.StatusServiceUnavailable
	}
	return &e
}

func (a *attempt) diagnose(c *complaint) (string, host.ModelError) {
	m, text, status := a.model, c.searchText(), c.status
	switch {
	case status/100 == 3:
		c.message = withoutCredentials(c.header.Get("Location"))
		return "sent a redirect that is not followed", host.ModelError{Setting: settingBaseURL}
	case status == http.StatusPaymentRequired, isQuotaSpent(text):
		return "says that the account's quota or credit is used up", host.ModelError{Setting: settingAPIKey}
	case status == http.StatusTooManyRequests:
		return "is limiting the rate of requests", host.ModelError{Retry: true}
	case status == http.StatusUnauthorized && m.apiKey == "" && m.baseURL.User == nil:
		return "needs an API key", host.ModelError{Setting: settingAPIKey}
	case status == http.StatusUnauthorized, status < 500 && badKey.MatchString(text):
		return "rejected the API key", host.ModelError{Setting: settingAPIKey}
	case status == http.StatusForbidden:
		return "denied access", host.ModelError{Setting: settingAPIKey}
	case contextFull.MatchString(text):
		return fmt.Sprintf("says that the prompt does not fit the context of %q", m.name),
			host.ModelError{Setting: settingWindow, ContextFull: true}
	case status == http.StatusRequestEntityTooLarge:
		return "says that the request is too large", host.ModelError{Setting: settingWindow}
	case status < 500 && unknownModel.MatchString(text):
		return fmt.Sprintf("does not know the model %q", m.name), host.ModelError{Setting: settingModel}
	case status == http.StatusNotFound, status == http.StatusMethodNotAllowed, status == http.StatusNotImplemented:
		return "does not serve " + a.path + m.pathHint(), host.ModelError{Setting: settingBaseURL}
	case status == http.StatusBadRequest, status == http.StatusUnprocessableEntity,
		status == 0 && strings.Contains(text, "invalid_request"):
		return a.diagnoseBadRequest(c)
	case status/100 == 4 && status != http.StatusRequestTimeout && status != http.StatusConflict:
		return "refused the request", host.ModelError{}
	}
	return "failed", host.ModelError{Retry: true}
}

// isQuotaSpent excepts Gemini, which words its limit per minute as OpenAI
// words an empty account.
func isQuotaSpent(text string) bool {
	return quotaSpent.MatchString(text) ||
		strings.Contains(text, "exceeded your current quota") && !strings.Contains(text, "resource_exhausted")
}

func (a *attempt) diagnoseBadRequest(c *complaint) (string, host.ModelError) {
	field := a.request.rejectedField(c)
	switch {
	case field == "":
		return "refused the request", host.ModelError{}
	case a.model.dialect.reject(field):
		return "does not take " + field + ", which later requests will avoid", host.ModelError{Retry: true}
	}
	return "does not take " + field + ", and no request is sent without an output cap", host.ModelError{Setting: settingModel}
}
