package tenant

import (
	"fmt"
	"os"
	"syscall"
)

// limitMemory has the kernel refuse what comes too fast for [watchMemory]. It
// counts address space, of which Go uses more than it has in memory.
func limitMemory(limit int64) error {
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return nil // the watch still holds
	}
	var unused, dataPages uint64
	if _, err := fmt.Sscan(string(statm), &unused, &unused, &unused, &unused, &unused, &dataPages); err != nil {
		return err
	}
	var bounds syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_DATA, &bounds); err != nil {
		return err
	}
	const slack = 256 << 20
	bounds.Cur = min(bounds.Cur, dataPages*uint64(os.Getpagesize())+2*uint64(limit)+slack)
	return syscall.Setrlimit(syscall.RLIMIT_DATA, &bounds)
}
