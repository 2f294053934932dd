package workspace

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
)

const (
	// maxListingBytes bounds one folder's names in memory: about a million short ones.
	maxListingBytes = 32 << 20
	listingBatch    = 256
)

var errFolderTooLarge = &refusal{
	code: abi.TooLarge,
	kind: fmt.Sprintf("a folder whose names take more than %s", abi.Size(maxListingBytes)),
}

// An entry is a name in a folder, and a suffix for its kind. With these
// suffixes, walking sorted entries gives sorted paths.
type entry string

const (
	folderSuffix = "/"
	linkSuffix   = "\x00"
)

func (e entry) name() string   { return strings.TrimRight(string(e), folderSuffix+linkSuffix) }
func (e entry) isFolder() bool { return strings.HasSuffix(string(e), folderSuffix) }
func (e entry) isLink() bool   { return strings.HasSuffix(string(e), linkSuffix) }

func firstFrom(entries []entry, from entry) int {
	i, _ := slices.BinarySearch(entries, from)
	return i
}

// list returns a folder's sorted entries. A call that returns to a folder is
// not charged for listing it again, whether or not the cache still has it.
func (r *request) list(folder *os.Root, at path, returning bool) ([]entry, error) {
	var info os.FileInfo = r.proposals.at(at)
	if folder != nil {
		var err error
		if info, err = folder.Stat("."); err != nil {
			return nil, err
		}
	}
	if entries, ok := r.listings.get(at, info); ok && returning {
		if entries == nil {
			return nil, errFolderTooLarge
		}
		return entries, nil
	}
	entries, bytes, err := r.readEntries(folder, returning)
	if err == nil {
		entries, bytes = r.proposals.overlay(at, entries, bytes)
	}
	if errors.Is(err, errFolderTooLarge) || len(entries) > listingBatch {
		r.listings.put(at, info, entries, bytes)
	}
	return entries, err
}

func (r *request) readEntries(folder *os.Root, free bool) (entries []entry, bytes int, err error) {
	if folder == nil {
		return nil, 0, nil
	}
	file, err := folder.Open(".")
	if err != nil {
		return nil, 0, err
	}
	defer release(file)
	for r.meter.alive() {
		batch, err := file.ReadDir(listingBatch)
		if errors.Is(err, io.EOF) {
			slices.Sort(entries)
			return entries, bytes, nil
		}
		if err != nil {
			return nil, 0, err
		}
		if !free {
			r.meter.add(len(batch) * entryCost)
		}
		for _, found := range batch {
			name := found.Name()
			if found.IsDir() {
				name += folderSuffix
			} else if found.Type()&os.ModeSymlink != 0 {
				name += linkSuffix
			}
			entries = append(entries, entry(name))
			bytes += len(name) + 16 // and the string's header
		}
		if bytes > r.maxListing {
			return nil, 0, errFolderTooLarge
		}
	}
	return nil, 0, r.meter.err
}
