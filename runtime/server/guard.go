package server

import (
	"cmp"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/airlock/airlock/runtime/internal/origin"
	"github.com/airlock/airlock/runtime/server/internal/viewer"
)

// safeHeaders keep a browser from rendering, embedding or keeping a reply. The viewer sets its own.
var safeHeaders = map[string]string{
	"Content-Security-Policy":      "default-src 'none'; frame-ancestors 'none'; sandbox",
	"X-Content-Type-Options":       "nosniff",
	"Cross-Origin-Resource-Policy": "same-origin",
	"Referrer-Policy":              "no-referrer",
	"Cache-Control":                "no-store",
}

// ServeHTTP implements [http.Handler]. A handler cannot bound the time that a
// request's headers take: [Server.Serve] does, and so must a server of your own.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) { s.mux.ServeHTTP(w, r) }

func (s *Server) newMux() *http.ServeMux {
	mux, methods := http.NewServeMux(), map[string][]string{}
	for _, r := range routes() {
		mux.Handle(r.method+" "+r.path, s.guarded(r))
		methods[r.path] = append(methods[r.path], r.method)
	}
	for path, allowed := range methods {
		mux.Handle(path, s.guarded(route{path: path, handle: func(_ *Server, c *call) error {
			c.writer.Header().Set("Allow", strings.Join(allowed, ", "))
			return refuse(wrongMethod, "this path takes %s", strings.Join(allowed, " or "))
		}}))
	}
	mux.Handle("/v1/", s.guarded(route{path: "/v1/", handle: func(*Server, *call) error {
		return refuse(notFound, "there is no such route: /openapi.json lists them")
	}}))
	page := viewer.Handler()
	mux.Handle("/", s.guarded(route{path: "/", handle: func(_ *Server, c *call) error {
		_ = http.NewResponseController(c.writer).SetWriteDeadline(c.deadline())
		c.status = http.StatusOK
		page.ServeHTTP(statusWriter{c.writer, &c.status}, c.request)
		return nil
	}}))
	return mux
}

type statusWriter struct {
	http.ResponseWriter
	status *int
}

func (w statusWriter) WriteHeader(status int) {
	*w.status = status
	w.ResponseWriter.WriteHeader(status)
}

func (s *Server) guarded(r route) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		began := time.Now()
		c := &call{Context: request.Context(), request: request, writer: w, timeout: s.options.ClientTimeout, route: r}
		defer c.leaveLanes()
		for name, value := range safeHeaders {
			w.Header().Set(name, value)
		}
		// A body that nobody reads is drained before the reply.
		if request.ContentLength != 0 {
			_ = http.NewResponseController(w).SetReadDeadline(c.deadline())
		}
		err := s.check(c)
		if err == nil {
			err = r.handle(s, c)
		}
		if err != nil {
			s.replyWithError(c, err)
		}
		s.logRequest(c, time.Since(began))
	}
}

// check is all that stands between a request and its handler.
func (s *Server) check(c *call) (err error) {
	if err := s.checkOrigin(c.request); err != nil || c.route.public() {
		return err
	}
	if c.tenant, err = s.authenticate(c); err != nil {
		return err
	}
	if c.known = true; c.route.method == "" {
		return nil
	}
	if err := checkQuery(c); err != nil {
		return err
	}
	// Handlers get a run from here, and never look at an id themselves.
	if id := cmp.Or(c.request.PathValue("id"), c.query("run"), c.query("below")); id != "" {
		if c.run, err = s.find(c, ref{c.tenant.Name, id}); err != nil {
			return err
		}
	}
	if c.route.runs && s.runtime == nil {
		return refuse(denied, "this server only shows runs")
	}
	if c.route.large {
		return s.enter(c, largeReads)
	}
	return nil
}

func checkQuery(c *call) error {
	query, err := url.ParseQuery(c.request.URL.RawQuery)
	if err != nil {
		return refuse(badRequest, "the query is malformed")
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if !slices.Contains(c.route.query, name) || len(query[name]) > 1 {
			return refuse(badRequest, "the parameter %.40q is unknown or repeated: this route takes %s", name, cmp.Or(strings.Join(c.route.query, ", "), "none"))
		}
		if err := checkName(name, query.Get(name)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Server) checkOrigin(r *http.Request) error {
	if !origin.KnownHost(r, s.options.Hosts) {
		return refuse(wrongHost, "the server does not go by the name %.80q (setting: host)", r.Host)
	}
	if page, found := origin.Foreign(r, s.options.Origins...); found {
		return refuse(wrongOrigin, "a page from %.80q may not call this server (setting: origin)", page)
	}
	return nil
}

// logRequest names the route and not the URL, in which a client may have put its token.
func (s *Server) logRequest(c *call, took time.Duration) {
	level := slog.LevelInfo
	if c.route.public() && c.status < http.StatusBadRequest {
		level = slog.LevelDebug
	}
	attributes := []slog.Attr{
		slog.String("method", fmt.Sprintf("%.10s", c.request.Method)), slog.String("route", c.route.path), slog.Int("status", c.status), slog.Duration("took", took),
	}
	if c.known {
		attributes = append(attributes, slog.String("tenant", c.tenant.Name))
	}
	if c.run != nil {
		attributes = append(attributes, slog.String("run", c.run.id))
	}
	s.logger.LogAttrs(c, level, "request", append(attributes, slog.String("from", c.request.RemoteAddr))...)
}
