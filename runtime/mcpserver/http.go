package mcpserver

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/airlock/airlock/runtime/internal/origin"
)

const (
	minToken       = 16
	maxSessions    = 1024
	sessionTimeout = 24 * time.Hour

	sessionHeader = "Mcp-Session-Id"
	// markHeader leads from a call back to its HTTP request, which the SDK does not hand on.
	markHeader = "Airlock-Request"
)

// An exchange is an HTTP request that is under way.
type exchange struct {
	ctx     context.Context
	end     func()
	session string
}

// Handler serves streamable HTTP, at any path, to clients that send the bearer token.
// A request's Host must be a loopback name, the address that it arrived at, or one
// of hosts. Its Origin, if it has one, must be that same host.
func (s *Server) Handler(token string, hosts ...string) (http.Handler, error) {
	if len(token) < minToken || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, fmt.Errorf("the token needs at least %d characters, all ASCII and none a space", minToken)
	}
	wanted, hosts := sha256.Sum256([]byte(token)), slices.Clone(hosts)
	transport := func(stateless bool) http.Handler {
		return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return s.mcp }, &mcp.StreamableHTTPOptions{
			Stateless: stateless, SessionTimeout: sessionTimeout, MaxRequestBodyBytes: int64(s.options.MaxMessage),
			DisableLocalhostProtection: true, // KnownHost does that, and lets a proxy's name through
		})
	}
	withSessions, without := transport(false), transport(true)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scheme, bearer, _ := strings.Cut(r.Header.Get("Authorization"), " ")
		given := sha256.Sum256([]byte(strings.TrimSpace(bearer)))
		switch _, foreign := origin.Foreign(r); {
		case !origin.KnownHost(r, hosts):
			refuse(w, "this server does not go by that Host", http.StatusForbidden)
		case foreign:
			refuse(w, "requests from another Origin are refused", http.StatusForbidden)
		case !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare(given[:], wanted[:]) != 1:
			w.Header().Set("WWW-Authenticate", "Bearer")
			refuse(w, "send the server's token as: Authorization: Bearer TOKEN", http.StatusUnauthorized)
		case r.Header.Get("Mcp-Protocol-Version") >= sessionless:
			s.serveMarked(without, w, r)
		default:
			s.tendSessions(r)
			s.serveMarked(withSessions, w, r)
		}
	}), nil
}

// refuse lets no stranger hold a connection with a body that never comes, for which net/http would wait.
func refuse(w http.ResponseWriter, message string, status int) {
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(farewell))
	w.Header().Set("Connection", "close")
	http.Error(w, message, status)
}

// tendSessions does what the SDK leaves undone: it ends the calls of a session that
// is being closed, and makes room for a new one by closing the oldest.
func (s *Server) tendSessions(r *http.Request) {
	switch session := r.Header.Get(sessionHeader); {
	case session != "" && r.Method == http.MethodDelete:
		for _, open := range s.requests.Range {
			if x := open.(exchange); x.session == session {
				x.end()
			}
		}
	case session == "" && r.Method == http.MethodPost:
		sessions := slices.DeleteFunc(slices.Collect(s.mcp.Sessions()), func(open *mcp.ServerSession) bool { return open.ID() == "" })
		for _, old := range sessions[:max(0, len(sessions)+1-maxSessions)] {
			go func() { _ = old.Close() }()
		}
	}
}

func (s *Server) serveMarked(transport http.Handler, w http.ResponseWriter, r *http.Request) {
	ctx, end := context.WithCancel(r.Context())
	defer end()
	mark := rand.Text()
	s.requests.Store(mark, exchange{ctx, end, r.Header.Get(sessionHeader)})
	defer s.requests.Delete(mark)
	r = r.Clone(r.Context())
	r.Header.Set(markHeader, mark)
	transport.ServeHTTP(w, r)
}

// whileConnected ends a call's context with its HTTP request. No stream can be
// resumed here, so the result would reach nobody.
func (s *Server) whileConnected(ctx context.Context, request *mcp.CallToolRequest) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancel(ctx)
	if request.Extra == nil || request.Extra.Header == nil {
		return ctx, cancel
	}
	open, found := s.requests.Load(request.Extra.Header.Get(markHeader))
	if !found {
		cancel()
		return ctx, cancel
	}
	stop := context.AfterFunc(open.(exchange).ctx, cancel)
	return ctx, func() { stop(); cancel() }
}
