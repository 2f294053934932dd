package sandbox

import (
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// sharedDevices are the host's device files that bubblewrap shows.
var sharedDevices = []string{"/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/tty"}

// onOwnThread runs work on a thread that ends with it. Bubblewrap dies with the
// thread that started it, so that thread must be nobody else's.
func onOwnThread(work func()) {
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != unix.Getpid() {
			work()
			return
		}
		// The main thread cannot end. Hold it while the work takes another.
		defer runtime.UnlockOSThread()
		moved := make(chan struct{})
		onOwnThread(func() {
			close(moved)
			work()
		})
		<-moved
	}()
}

// protectDevices keeps a job that root started from changing the mode of the
// host's /dev/null, for which an owner needs no capability. It gives the calling
// thread its own mounts, where the devices work but their files are read-only.
func protectDevices() error {
	var owned []string
	for _, device := range sharedDevices {
		var stat unix.Stat_t
		if unix.Stat(device, &stat) == nil && int(stat.Uid) == os.Geteuid() {
			owned = append(owned, device)
		}
	}
	if len(owned) == 0 {
		return nil
	}
	err := unix.Unshare(unix.CLONE_NEWNS)
	if err == nil {
		err = unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, "")
	}
	for _, device := range owned {
		if err == nil {
			err = unix.Mount(device, device, "", unix.MS_BIND, "")
		}
		if err == nil {
			err = unix.Mount("", device, "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY|unix.MS_NOSUID, "")
		}
	}
	if err != nil {
		return fmt.Errorf("root cannot make mounts here (%w), so run as an ordinary user", err)
	}
	return nil
}
