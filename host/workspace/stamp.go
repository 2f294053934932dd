package workspace

import "io/fs"

// A stamp is what tells one state of a file from another, without reading it.
type stamp struct {
	// id and changed, which a program cannot set, are 0 where the system lacks them.
	id                      uint64
	size, modified, changed int64
	mode                    fs.FileMode
	proposal                *proposal
}

func stampOf(info fs.FileInfo) stamp {
	s := stamp{size: info.Size(), modified: info.ModTime().UnixNano(), mode: info.Mode()}
	s.id, s.changed = systemStamp(info)
	s.proposal, _ = info.(*proposal)
	return s
}

func (s stamp) latest() int64 { return max(s.modified, s.changed) }
