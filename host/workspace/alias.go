package workspace

import (
	"io/fs"
	"os"
	"slices"
)

// maxAliasSearch bounds the names that are looked at for links, nearest the top first.
const maxAliasSearch = 200_000

// An alias is where a link with a guarded or protected name leads. What is
// there acts, or is read, under the link's name, so it is treated alike.
type alias struct {
	target path
	secret bool
}

func (a alias) mark() mark {
	last := a.target[len(a.target)-1]
	return mark{last, foldCase(last)}
}

// linkedAliases searches the workspace once, as no agent can make or change a
// link. So the search is not charged. If it is stopped, so is r.
func (r *request) linkedAliases() []alias {
	if known := r.knownAliases.Load(); known != nil {
		return *known
	}
	free := *r
	free.meter = meter{ctx: r.meter.ctx}
	aliases := free.followLinks(free.findLinks())
	if r.meter.alive() {
		r.knownAliases.Store(&aliases)
	}
	return aliases
}

func (r *request) findLinks() (links []path) {
	room := r.aliasSearch
	for queue := []path{nil}; len(queue) > 0 && room > 0 && r.meter.alive(); queue = queue[1:] {
		entries := r.someEntries(queue[0], room)
		room -= len(entries)
		for _, e := range entries {
			switch name := queue[0].child(e.Name()); {
			case e.Type() == fs.ModeSymlink:
				links = append(links, name)
			case e.IsDir() && !tooDeep(name) && !r.spellsExcluded(name) && (e.Name() != "objects" || !inGitFolder(name)):
				queue = append(queue, name)
			}
		}
	}
	return links
}

// someEntries returns nothing for a folder that cannot be listed, as other programs of this user cannot list it either.
func (r *request) someEntries(name path, most int) []os.DirEntry {
	// The final dot makes a named pipe fail, where opening it would block.
	folder, err := r.root.Open(name.String() + "/.")
	if err != nil {
		return nil
	}
	defer release(folder)
	if info, err := folder.Stat(); err != nil || isAmong(r.excluded, info) {
		return nil
	}
	entries, _ := folder.ReadDir(most)
	return entries
}

// followLinks goes round again while it finds any, as a link may lie in another's target.
func (r *request) followLinks(links []path) (aliases []alias) {
	for count := -1; count != len(aliases) && r.meter.alive(); {
		count = len(aliases)
		links = slices.DeleteFunc(links, func(link path) bool {
			secret := protection(link) != nil || slices.ContainsFunc(aliases, func(a alias) bool { return a.secret && link.liesIn(a.target) })
			if !secret && !inGuardedName(link) && r.repositoryMarks(link) == nil &&
				!slices.ContainsFunc(aliases, func(a alias) bool { return link.liesIn(a.target) }) {
				return false
			}
			found, err := r.resolve(link)
			if found.close(); len(found.real) > 0 && (err == nil || r.refusalOf(err) == errMissing) {
				aliases = append(aliases, alias{found.real, secret})
			}
			return true
		})
	}
	return aliases
}
