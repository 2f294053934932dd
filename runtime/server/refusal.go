package server

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/journal"
	"github.com/airlock/airlock/runtime/tenant"
)

// A refusal is an error that is meant for the client. No other error's text reaches one.
type refusal struct {
	Code    string `json:"code"`
	Message string `json:"message"`

	retryAfter time.Duration
}

type errorReply struct {
	Error *refusal `json:"error"`
}

const (
	badRequest   = "bad_request"
	unauthorized = "unauthorized"
	denied       = "denied"
	notFound     = "not_found"
	wrongMethod  = "wrong_method"
	tooSlow      = "too_slow"
	conflict     = "conflict"
	tooLarge     = "too_large"
	wrongHost    = "wrong_host"
	wrongOrigin  = "wrong_origin"
	busy         = "busy"
	budgetSpent  = "budget_spent"
	internal     = "internal"
	unavailable  = "unavailable"
	storeFull    = "store_full"
)

var statuses = map[string]int{
	badRequest: http.StatusBadRequest, string(abi.InvalidBrief): http.StatusBadRequest, string(abi.InvalidModule): http.StatusBadRequest,
	unauthorized: http.StatusUnauthorized,
	denied:       http.StatusForbidden, wrongHost: http.StatusForbidden, wrongOrigin: http.StatusForbidden,
	notFound: http.StatusNotFound, wrongMethod: http.StatusMethodNotAllowed, tooSlow: http.StatusRequestTimeout,
	conflict: http.StatusConflict, tooLarge: http.StatusRequestEntityTooLarge,
	busy: http.StatusTooManyRequests, budgetSpent: http.StatusTooManyRequests,
	internal: http.StatusInternalServerError, unavailable: http.StatusServiceUnavailable, storeFull: http.StatusInsufficientStorage,
}

var errShuttingDown = refuse(unavailable, "the server is shutting down").after(5 * time.Second)

func refuse(code, format string, args ...any) *refusal {
	return &refusal{Code: code, Message: fmt.Sprintf(format, args...)}
}

func (r *refusal) after(wait time.Duration) *refusal {
	r.retryAfter = max(wait, time.Second)
	return r
}

func (r *refusal) Error() string { return r.Code + ": " + r.Message }

// refusalIn returns nil for a fault of the server's own.
func refusalIn(err error) *refusal {
	if known, ok := errors.AsType[*refusal](err); ok {
		return known
	}
	if known, ok := errors.AsType[*tenant.Refusal](err); ok {
		refused := refuse(string(known.Cause), "%s", known.Message)
		if known.Cause == tenant.Busy || known.Cause == tenant.BudgetSpent {
			refused = refused.after(time.Until(known.Resets))
		}
		if statuses[refused.Code] == 0 {
			refused.Code = badRequest
		}
		return refused
	}
	if coded, ok := errors.AsType[*abi.Error](err); ok && statuses[string(coded.Code)] != 0 {
		return refuse(string(coded.Code), "%s", coded.Message)
	}
	if failure, ok := errors.AsType[*abi.Failure](err); ok && statuses[string(failure.Reason)] != 0 {
		return refuse(string(failure.Reason), "%s", failure.Message)
	}
	switch {
	case errors.Is(err, journal.ErrFull):
		return refuse(storeFull, "the store has no more room for this tenant")
	case errors.Is(err, journal.ErrNotFound):
		return refuse(notFound, "the store has no record of that")
	case errors.Is(err, runtime.ErrClosed):
		return errShuttingDown
	}
	return nil
}

func (s *Server) replyWithError(c *call, err error) {
	refused := refusalIn(err)
	if refused == nil {
		if c.Err() == nil {
			s.logger.ErrorContext(c, "a request failed", "route", c.route.name, "error", err)
		}
		refused = refuse(internal, "the server could not do that, and its log says why")
	}
	if c.status != 0 {
		return
	}
	if refused.retryAfter > 0 {
		c.writer.Header().Set("Retry-After", strconv.FormatInt(int64((refused.retryAfter+time.Second-1)/time.Second), 10))
	}
	if refused.Code == unauthorized {
		c.writer.Header().Set("WWW-Authenticate", "Bearer")
	}
	_ = s.reply(c, statuses[refused.Code], errorReply{refused})
}
