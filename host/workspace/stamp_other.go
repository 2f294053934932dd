//go:build !linux && !darwin

package workspace

import "io/fs"

func systemStamp(fs.FileInfo) (id uint64, changed int64) { return 0, 0 }
