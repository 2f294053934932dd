// Package sandbox runs one bash script under bubblewrap, within limits.
package sandbox

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/airlock/airlock/abi"
)

// Paths in the sandbox, which are the same on every host.
const (
	WorkDir  = "/workspace"
	homeDir  = "/sandbox/home"
	cacheDir = "/sandbox/cache"
)

// ErrUnavailable marks the errors which say that no command can run on this machine.
var ErrUnavailable = errors.New("no command runs without a sandbox")

// Config is what every job of a sandbox sees. Package shell describes the fields.
type Config struct {
	Workspace   string
	Bubblewrap  string
	Mounts      []string
	Exclude     []string
	Path        []string
	Env         []string
	UnixSockets bool
}

// Limits bound one job.
type Limits struct {
	Timeout                      time.Duration
	Processes                    int
	Memory, FileSize, Disk, Temp abi.Size
}

// A Bind shows the file or folder Host at Path.
type Bind struct{ Host, Path string }

// A Job is one script.
type Job struct {
	Script string
	// Dir and Cache are the two host folders that the script can change.
	Dir, Cache string
	// ReadOnly has paths relative to Dir.
	ReadOnly []Bind
	Limits   Limits
	// Output takes both output streams.
	Output io.Writer
	// Tick is called now and then on the goroutine of Run. An error ends the job.
	Tick func() error
}

// An Exit says how a job ended.
type Exit struct {
	Code int
	// Overrun is the limit that stopped the job, if one did.
	Overrun *Overrun
}

// An Overrun is a limit that a job passed.
type Overrun struct {
	// Limit is timeout, memory, processes or disk.
	Limit string
	// What completes "the command …".
	What string
}

func (o *Overrun) Error() string { return "the command " + o.What }

// A Sandbox runs jobs. It is safe for concurrent use.
type Sandbox struct {
	layout      layout
	env         []string
	bubblewrap  string
	unixSockets bool
	// program is set by the first trial that succeeds.
	program atomic.Pointer[program]
}

// A program is an installed bubblewrap, with what its version can do.
type program struct {
	path                  string
	sizes, disablesUserNS bool
}

// New checks a configuration. It does not need bubblewrap.
func New(config Config) (*Sandbox, error) {
	if config.Bubblewrap != "" && !filepath.IsAbs(config.Bubblewrap) {
		return nil, fmt.Errorf("the path of bubblewrap, %s, must be absolute", config.Bubblewrap)
	}
	layout, err := newLayout(config)
	if err != nil {
		return nil, err
	}
	env, err := environment(layout, config)
	if err != nil {
		return nil, err
	}
	return &Sandbox{layout: layout, env: env, bubblewrap: config.Bubblewrap, unixSockets: config.UnixSockets}, nil
}

// environment returns the sandbox's variables as name and value, in turn.
func environment(l layout, config Config) ([]string, error) {
	path, err := l.searchPath(config.Path)
	if err != nil {
		return nil, err
	}
	env := []string{"LANG", "C.UTF-8", "TERM", "dumb", "USER", "sandbox"}
	for _, name := range config.Env {
		switch {
		case name == "" || strings.ContainsAny(name, "=\x00"):
			name, _, _ = strings.Cut(name, "=")
			return nil, fmt.Errorf("the variable %q must be given by its name alone", name)
		case name == "PATH" || name == "HOME" || name == "XDG_CACHE_HOME":
			return nil, fmt.Errorf("the variable %s cannot be passed, because the sandbox sets its own", name)
		}
		if value, set := os.LookupEnv(name); set {
			env = append(env, name, value)
		}
	}
	return append(env, "PATH", path, "HOME", homeDir, "XDG_CACHE_HOME", cacheDir), nil
}
