package web

import (
	"errors"
	"net/http"

	"github.com/airlock/airlock/abi"
)

func redirects(status int, header http.Header) bool {
	switch status {
	case http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther,
		http.StatusTemporaryRedirect, http.StatusPermanentRedirect:
		return header.Get("Location") != ""
	}
	return false
}

// redirect returns the request that answer asks for in place of r.
func (v *visit) redirect(r request, answer *response) (request, error) {
	location := answer.header.Get("Location")
	next, err := parseTarget(r.url, location)
	// The error of a URL that does not parse can quote a part of it.
	if (err != nil || !sameServer(r.target, next)) && v.redactor.Text(location) != location {
		return r, errors.New("it would take a secret to another server")
	}
	if err != nil {
		return r, err
	}
	if !sameServer(r.target, next) {
		r.strayed = true
		r.header.Del("Authorization")
		r.header.Del("Cookie")
	}
	becomesGet := answer.status == http.StatusSeeOther || answer.status <= http.StatusFound && r.method == http.MethodPost
	if becomesGet && !onlyReads(r.method) {
		r.method, r.body = http.MethodGet, nil
		r.header.Del("Content-Type")
	}
	r.target = next
	return r, nil
}

// sameServer allows the usual step from http up to https, and no other change.
func sameServer(from, to target) bool {
	if from.url.Scheme == to.url.Scheme {
		return from.endpoint == to.endpoint
	}
	return to.url.Scheme == "https" && from.url.Host == to.url.Host
}

// afterRedirect says that the error is not about the URL that the guest gave.
func afterRedirect(method string, err error) error {
	coded, ok := errors.AsType[*abi.Error](err)
	if !ok {
		return err
	}
	if onlyReads(method) {
		return &abi.Error{Code: coded.Code, Message: "after a redirect: " + coded.Message, Grant: coded.Grant}
	}
	// With a Grant, the caller might get approval and send the request again.
	return abi.Errorf(coded.Code, "the %s was sent, but after its redirect: %s", method, coded.Message)
}
