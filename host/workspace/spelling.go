package workspace

import (
	"io/fs"
	"os"
	"runtime"
	"strings"
)

// storedName returns a file's name as its folder lists it. Some file systems
// also answer to another letter case, Unicode form or short name, any of which
// could match a grant or miss a protection that the real name does not.
func (r *request) storedName(folder *os.Root, at path, name string, info fs.FileInfo) (string, error) {
	if _, proposed := info.(*proposal); proposed || runtime.GOOS == "linux" && !ignoresCase(folder, name, info) {
		return name, nil
	}
	entries, err := r.list(folder, at, true)
	if err != nil {
		return "", err
	}
	return r.findName(folder, entries, name, info)
}

func ignoresCase(folder *os.Root, name string, info fs.FileInfo) bool {
	other := strings.ToUpper(name)
	if other == name {
		other = strings.ToLower(name)
	}
	return other != name && isNameOf(folder, other, info)
}

func (r *request) findName(folder *os.Root, entries []entry, name string, info fs.FileInfo) (string, error) {
	for _, key := range []entry{entry(name), entry(name + folderSuffix), entry(name + linkSuffix)} {
		if i := firstFrom(entries, key); i < len(entries) && entries[i] == key {
			return name, nil
		}
	}
	// Trying the likely names first saves most of the lookups.
	for _, likely := range []bool{true, false} {
		for _, e := range entries {
			if !r.meter.add(entryCost) {
				return "", r.meter.err
			}
			if strings.EqualFold(e.name(), name) == likely && r.meter.add(lookupCost) && isNameOf(folder, e.name(), info) {
				return e.name(), nil
			}
		}
	}
	return "", errMissing
}

func isNameOf(folder *os.Root, name string, info fs.FileInfo) bool {
	other, err := folder.Lstat(name)
	return err == nil && os.SameFile(info, other)
}
