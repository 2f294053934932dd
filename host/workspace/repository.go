package workspace

import "slices"

// Git takes any folder for a repository that has HEAD beside one of repositoryParts.
const headFile = "head"

var repositoryParts = []string{"objects", "commondir"}

// repositoryDepth returns how many names of a path lead to a repository that is
// not called .git, or to a folder that this path would make one.
func (r *request) repositoryDepth(name path) (depth int, found bool) {
	for depth, next := range name {
		folder := name[:depth]
		has := func(part string) bool {
			_, err := r.root.Lstat(folder.child(part).String())
			return err == nil
		}
		if inGitFolder(folder[max(0, depth-1):]) || !r.meter.add(entryCost) {
			break
		}
		if head, err := r.root.Lstat(folder.child("HEAD").String()); isMissing(err) || err == nil && head.IsDir() {
			continue
		} else if err != nil {
			break // Nothing below can be reached by this spelling, and the real path is judged too.
		}
		if slices.Contains(repositoryParts, plainName(next)) || slices.ContainsFunc(repositoryParts, has) {
			return depth, true
		}
	}
	return 0, false
}

// repositoryMarks guards a path in such a repository as if it were in .git.
func (r *request) repositoryMarks(name path) []mark {
	return r.marksInRepository(name, guardedBelow[gitFolder])
}

// repositorySecrets protects such a repository's settings as if they were in .git.
func (r *request) repositorySecrets(name path) []mark {
	names := secretsBelow[gitFolder]
	if !slices.ContainsFunc(name, func(n string) bool { return slices.Contains(names, foldCase(n)) }) {
		return nil
	}
	if marks := r.marksInRepository(name, names); len(marks) > 1 {
		return marks
	}
	return nil
}

// marksInRepository marks the repository that name is in, and those of inner that follow it.
func (r *request) marksInRepository(name path, inner []string) []mark {
	depth, found := r.repositoryDepth(name)
	if !found {
		return nil
	}
	// The workspace itself has no name to spell out, so the first one stands in.
	holder := name[max(0, depth-1)]
	marks := []mark{{holder, foldCase(holder)}}
	for _, below := range name[depth:] {
		if slices.Contains(inner, plainName(below)) {
			marks = append(marks, mark{below, plainName(below)})
		}
	}
	return marks
}
