// Package registrytest starts a real OCI registry on loopback, for tests.
package registrytest

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"
)

// Variable may give the path of the program docker-registry. Otherwise it is looked for on PATH.
const Variable = "AIRLOCK_REGISTRY_BIN"

// The one account of a [Private] registry.
const (
	User     = "tester"
	Password = "open-sesame"

	passwordHash = "$2b$04$Ex8/GLcygLU9neBobiDqN.MBwrSBz9SDskjGQ6YcpFdTk/QyLoHqu"
)

// A Server is a registry that ends with its test.
type Server struct {
	// Host is its address, as in oci://HOST/repository.
	Host string
	// Stop ends it early.
	Stop func()
}

// Public starts a registry that is open to all. Without the program it skips the test, or fails it under CI.
func Public(t testing.TB) Server { return start(t, "") }

// Private is like [Public], for a registry that wants [User] and [Password].
func Private(t testing.TB) Server {
	accounts := write(t, "htpasswd", User+":"+passwordHash+"\n")
	return start(t, fmt.Sprintf("auth: {htpasswd: {realm: test, path: %q}}\n", accounts))
}

var listening = regexp.MustCompile(`listening on (127\.0\.0\.1:\d+)`)

func start(t testing.TB, moreConfig string) Server {
	t.Helper()
	program, err := exec.LookPath(cmp.Or(os.Getenv(Variable), "docker-registry"))
	if err != nil && os.Getenv("CI") != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skipf("this needs docker-registry: set %s to what '.ci/registry DIR' prints", Variable)
	}
	config := fmt.Sprintf("version: 0.1\nhttp: {addr: \"127.0.0.1:0\"}\nstorage: {filesystem: {rootdirectory: %q}}\n", t.TempDir())
	server := exec.Command(program, "serve", write(t, "config.yml", config+moreConfig))
	// Its variables would overrule the config.
	server.Env = []string{}
	log, err := server.StderrPipe()
	if err == nil {
		err = server.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	stop := sync.OnceFunc(func() { _, _ = server.Process.Kill(), server.Wait() })
	t.Cleanup(stop)
	defer time.AfterFunc(time.Minute, stop).Stop()
	var said strings.Builder
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if match := listening.FindStringSubmatch(lines.Text()); match != nil {
			go func() { _, _ = io.Copy(io.Discard, log) }()
			return Server{Host: match[1], Stop: stop}
		}
		said.WriteString(lines.Text() + "\n")
	}
	t.Fatalf("the registry did not start:\n%s", &said)
	return Server{}
}

func write(t testing.TB, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}
