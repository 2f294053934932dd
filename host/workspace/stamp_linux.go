package workspace

import (
	"io/fs"
	"syscall"
)

func systemStamp(info fs.FileInfo) (id uint64, changed int64) {
	if stat, ok := info.Sys().(*syscall.Stat_t); ok {
		return stat.Ino, stat.Ctim.Nano()
	}
	return 0, 0
}
