//go:build unix

package workspace

import (
	"io/fs"
	"os"
	"syscall"
)

// keepOwner does what the system allows: only root can give a file away.
func keepOwner(file *os.File, of fs.FileInfo) {
	if stat, ok := of.Sys().(*syscall.Stat_t); ok && file.Chown(int(stat.Uid), int(stat.Gid)) != nil {
		_ = file.Chown(-1, int(stat.Gid))
	}
}
