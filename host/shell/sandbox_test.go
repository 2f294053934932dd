package shell_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/airlock/airlock/host/shell"
)

func TestTheHostsNetworkIsOutOfReach(t *testing.T) {
	f := newFixture(t, shell.Options{}, "Bash")
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { must(t, listener.Close()) }()
	connect := fmt.Sprintf(": > /dev/tcp/127.0.0.1/%d", listener.Addr().(*net.TCPAddr).Port)
	onHost(t, ".", "bash", "-c", connect)
	f.fails(connect, "Connection refused")
}

func TestAUnixSocketInAMountIsOutOfReach(t *testing.T) {
	needSandbox(t)
	mount := t.TempDir()
	path := filepath.Join(mount, "s")
	listener, err := net.Listen("unix", path)
	must(t, err)
	defer func() { must(t, listener.Close()) }()
	connect := `perl -MSocket -e 'socket(S, AF_UNIX, SOCK_STREAM, 0) and connect(S, pack_sockaddr_un("` + path + `")) or die $!'`
	newFixture(t, shell.Options{Mounts: []string{mount}, UnixSockets: true}, "Bash").succeeds(connect)

	f := newFixture(t, shell.Options{Mounts: []string{mount}}, "Bash")
	f.fails(connect, "not permitted")
	f.fails(`perl -MSocket -e 'socketpair(A, B, AF_UNIX, SOCK_DGRAM, 0) or die $!'`, "not permitted")
	f.succeeds(`perl -MSocket -e 'socketpair(A, B, AF_UNIX, SOCK_STREAM, 0) or die $!'`)
}

func TestFilesOutsideTheViewAreOutOfReach(t *testing.T) {
	f := newFixture(t, shell.Options{}, "Bash", "Read", "Write")
	outside := write(t, t.TempDir(), "secret", "hidden-text")
	must(t, os.Symlink(outside, filepath.Join(f.dir, "link")))
	for _, path := range []string{outside, ".." + outside, "link", "/proc/1/root" + outside} {
		f.fails("cat "+path, "cat: ")
		f.run("echo changed > " + path)
	}
	if content, err := os.ReadFile(outside); err != nil || string(content) != "hidden-text" {
		t.Errorf("the file now holds %q (%v)", content, err)
	}
}

func TestAMountIsReadOnlyAndHidesWhatIsExcluded(t *testing.T) {
	needSandbox(t)
	mount, alias := t.TempDir(), filepath.Join(t.TempDir(), "alias")
	must(t, os.Symlink(mount, alias))
	write(t, mount, "bin/greet", "#!/bin/sh\necho hello-there")
	write(t, mount, "home/key", "hidden-key")
	write(t, mount, "project/.env", "hidden-token")
	write(t, mount, "project/state/key", "hidden-state")
	needSandbox(t)
	f := openFixture(t, filepath.Join(mount, "project"), shell.Options{
		Mounts:  []string{alias},
		Path:    []string{filepath.Join(mount, "bin")},
		Exclude: []string{filepath.Join(alias, "home"), filepath.Join(mount, "project/state"), filepath.Join(mount, "later")},
	}, "Bash", "Read")
	write(t, mount, "later/key", "hidden-later")
	text := f.succeeds(fmt.Sprintf("greet && grep -r - %s %s .", mount, alias))
	contains(t, text, "hello-there\n", alias+"/bin/greet:")
	lacks(t, text, "hidden-")
	f.fails("touch "+mount+"/new", "Read-only")
}

func TestAMountInHomeIsFoundInTheSandboxsHome(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	write(t, home, "go/pkg/mod/a", "module-text")
	write(t, home, "go/other", "")
	f := newFixture(t, shell.Options{Mounts: []string{filepath.Join(home, "go/pkg/mod")}}, "Bash")
	contains(t, f.succeeds("test ! -e ~/go/other && cat ~/go/pkg/mod/a"), "module-text")
}

func TestOnlyNamedVariablesArePassed(t *testing.T) {
	t.Setenv("PASSED", "passed-value")
	t.Setenv("WITHHELD", "withheld-value")
	f := newFixture(t, shell.Options{Env: []string{"PASSED", "NOT_SET_ANYWHERE"}}, "Bash")
	text := f.succeeds("env; cat /proc/[0-9]*/environ 2>/dev/null; true")
	contains(t, text, "PASSED=passed-value\n", "HOME=/sandbox/home\n")
	lacks(t, text, "withheld-value", "NOT_SET_ANYWHERE")
	// The first process is a fork of bubblewrap, with the command line that the host sees.
	text = f.succeeds("cat /proc/1/cmdline")
	contains(t, text, "bwrap")
	lacks(t, text, "passed-value", os.TempDir()+"/")
}

func TestACommandHasNoPrivileges(t *testing.T) {
	f := newFixture(t, shell.Options{}, "Bash")
	contains(t, f.succeeds("cat /proc/self/status"), "CapEff:\t0000000000000000", "CapPrm:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2")
	contains(t, f.succeeds("id -un"), "sandbox\n")
	contains(t, f.succeeds("ls /etc"), "passwd")
	lacks(t, f.succeeds("ls /etc"), "shadow", "machine-id", "resolv.conf")
	for _, path := range []string{"/", "/usr", "/etc", "/etc/passwd", "/dev", "/proc/sys/kernel/core_pattern"} {
		f.succeeds("test ! -w " + path)
	}
	// Whoever owns a device's file could change its mode for the whole host.
	f.succeeds(`echo > /dev/null && { test ! -O /dev/null || grep ' /dev/null ro,' /proc/self/mountinfo; }`)
	if strings.Contains(onHost(t, ".", "bwrap", "--help"), "--disable-userns") {
		f.fails("unshare --user true", "unshare failed")
	}
}
