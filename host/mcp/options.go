package mcp

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"github.com/airlock/airlock/internal/secret"
)

// Options say how to reach a server. Set either Command or URL.
type Options struct {
	// Command is a program that speaks MCP on its standard input and output. It
	// runs with this process's rights, in no sandbox.
	Command string
	Args    []string
	// Env is added to a minimal environment, which holds none of our keys.
	Env map[string]string
	Dir string

	// URL is a streamable HTTP endpoint.
	URL string
	// Headers go with each request, so they need https or a loopback address.
	// Their values are redacted as Secrets are.
	Headers map[string]string

	// Secrets are redacted from all that the server returns. List here the
	// values of Env that are secret.
	Secrets []string

	// StartTimeout bounds connecting and listing the tools. The default is a minute.
	StartTimeout time.Duration
	// Timeout bounds one call. The default is a minute.
	Timeout time.Duration
	// MaxMessageSize bounds one message from the server, and its whole list of
	// tools. The default is 8 MiB.
	MaxMessageSize int
	// MaxTextSize is where the text of a reply is cut. The default is 64 KiB.
	MaxTextSize int
}

// Limits that are not options.
const (
	maxTools            = 512
	maxDescriptionBytes = 4 << 10
	maxSchemaBytes      = 64 << 10
	maxDataBytes        = 1 << 20
	maxErrorBytes       = 4 << 10
)

func (o Options) withDefaults() (Options, error) {
	switch {
	case (o.Command == "") == (o.URL == ""):
		return o, errors.New("it needs either a command or a URL")
	case o.URL != "" && (len(o.Args) > 0 || len(o.Env) > 0 || o.Dir != ""):
		return o, errors.New("arguments, an environment and a folder go with a command, not with a URL")
	case o.Command != "" && len(o.Headers) > 0:
		return o, errors.New("headers go with a URL, not with a command")
	case o.StartTimeout < 0 || o.Timeout < 0 || o.MaxMessageSize < 0 || o.MaxTextSize < 0:
		return o, errors.New("a limit is negative")
	}
	o.StartTimeout = cmp.Or(o.StartTimeout, time.Minute)
	o.Timeout = cmp.Or(o.Timeout, time.Minute)
	o.MaxMessageSize = cmp.Or(o.MaxMessageSize, 8<<20)
	o.MaxTextSize = cmp.Or(o.MaxTextSize, 64<<10)
	return o, nil
}

func (o Options) redactor() *secret.Redactor {
	secrets := slices.Clone(o.Secrets)
	for _, value := range o.Headers {
		secrets = append(secrets, secret.InHeader(value)...)
	}
	return secret.NewRedactor(secrets...)
}
