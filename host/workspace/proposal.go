package workspace

import (
	"io/fs"
	"slices"
	"time"
)

// A proposal stands in for what the disk has at one path: a file, a folder or
// nothing. It never changes, and is its own fs.FileInfo.
type proposal struct {
	version
	name    path
	removed bool
	made    time.Time
	// base is the file that the disk had at the first change, or nil.
	base *version
}

func (p *proposal) Name() string       { return p.name[len(p.name)-1] }
func (p *proposal) Size() int64        { return int64(len(p.content)) }
func (p *proposal) Mode() fs.FileMode  { return p.mode }
func (p *proposal) ModTime() time.Time { return p.made }
func (p *proposal) IsDir() bool        { return p.mode.IsDir() }
func (p *proposal) Sys() any           { return nil }

// file returns the proposed file, or nil if there is to be none.
func (p *proposal) file() *version {
	if p.removed || p.IsDir() {
		return nil
	}
	return &p.version
}

// proposals are kept by their folder's real path, and then by name.
type proposals map[string]map[string]*proposal

func (all proposals) at(name path) *proposal {
	if len(all) == 0 || len(name) == 0 {
		return nil
	}
	return all[name.parent().String()][name[len(name)-1]]
}

// put proposes after in place of before. Either is nil for no file.
func (all proposals) put(name path, before, after *version) *proposal {
	proposed := &proposal{name: name, removed: after == nil, made: time.Now(), base: before}
	if after != nil {
		proposed.version = *after
	}
	if earlier := all.at(name); earlier != nil {
		proposed.base = earlier.base
	}
	folder := name.parent().String()
	if all[folder] == nil {
		all[folder] = map[string]*proposal{}
	}
	all[folder][proposed.Name()] = proposed
	return proposed
}

// apply is target.applyToDisk for proposals.
func (all proposals) apply(t *target, before, after *version) fs.FileInfo {
	for depth := len(t.real) - len(t.pending) + 1; depth < len(t.real); depth++ {
		all.put(t.real[:depth], nil, &version{mode: fs.ModeDir | 0o755})
	}
	return all.put(t.real, before, after)
}

// overlay turns a folder's entries on disk, and their size, into the proposed ones.
func (all proposals) overlay(folder path, entries []entry, bytes int) ([]entry, int) {
	inside := all[folder.String()]
	if len(inside) == 0 {
		return entries, bytes
	}
	entries = slices.DeleteFunc(entries, func(e entry) bool { return inside[e.name()] != nil })
	for name, proposed := range inside {
		if proposed.IsDir() {
			name += folderSuffix
		}
		if !proposed.removed {
			entries = append(entries, entry(name))
			bytes += len(name) + 16
		}
	}
	slices.Sort(entries)
	return entries, bytes
}
