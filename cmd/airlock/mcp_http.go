package main

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/airlock/airlock/runtime/mcpserver"
)

const mcpTokenVariable = "AIRLOCK_MCP_TOKEN"

type mcpHTTPFlags struct {
	listen string
	hosts  []string
	// token comes from tokenPlace, a variable or a file.
	token, tokenPlace string
}

func (f *mcpHTTPFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.listen, "listen", "", "serve streamable HTTP at `[HOST:]PORT`, on loopback unless HOST is given")
	flags.StringArrayVar(&f.hosts, "host", nil, "also accept requests for the host `NAME`, as from a proxy")
}

// prepare finds the token, and makes it a secret that no agent is shown.
func (f *mcpHTTPFlags) prepare(s *service) (err error) {
	f.token, f.tokenPlace = strings.TrimSpace(os.Getenv(mcpTokenVariable)), "$"+mcpTokenVariable
	switch {
	case f.listen == "" && len(f.hosts) > 0:
		return errors.New("--host needs --listen")
	case f.listen != "" && f.token == "":
		f.tokenPlace = s.home.path("mcp-token")
		f.token, err = s.keptToken(f.tokenPlace)
	}
	s.secrets.Note("token", f.token)
	return err
}

// keptToken makes the file at the first start.
func (e environment) keptToken(path string) (string, error) {
	if e.home == "" {
		return "", errors.New("there is no home folder to keep a token in: set AIRLOCK_HOME")
	}
	if err := os.MkdirAll(string(e.home), 0o700); err != nil {
		return "", err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		_, err = fmt.Fprintln(file, rand.Text())
		err = errors.Join(err, file.Close())
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return "", fmt.Errorf("make a token: %w", err)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("read the token: %w", err)
	}
	text, err := decodeText(path, data, e.notices)
	return strings.TrimSpace(text), err
}

func (f *mcpHTTPFlags) serve(ctx context.Context, server *mcpserver.Server, logger *slog.Logger) error {
	name, port, err := net.SplitHostPort(f.listen)
	if err != nil {
		name, port = "", f.listen
	}
	name = cmp.Or(name, "127.0.0.1")
	hosts := f.hosts
	if net.ParseIP(name) == nil {
		hosts = append(hosts, name)
	}
	handler, err := server.Handler(f.token, hosts...)
	if err != nil {
		return fmt.Errorf("%s: %w", f.tokenPlace, err)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", net.JoinHostPort(name, port))
	if err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	if address, _ := listener.Addr().(*net.TCPAddr); !address.IP.IsLoopback() {
		logger.Warn("other machines can connect, and there is no TLS: put a proxy in front")
	}
	logger.Info("serving MCP", "url", "http://"+listener.Addr().String()+"/mcp", "token_from", f.tokenPlace)
	web := mcpWebServer(handler, logger)
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	// The calls get a moment to tell their clients that they were cancelled.
	server.Close()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	_ = web.Shutdown(grace)
	return web.Close()
}

func mcpWebServer(handler http.Handler, logger *slog.Logger) *http.Server {
	return &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		ErrorLog: slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
	}
}
