package workspace

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const gitFolder = ".git"

// What is written to these runs, or instructs an agent, outside any sandbox and
// without being asked for. The lists are repeated in docs/tools.md.
var (
	guardedNames = []string{
		gitFolder, ".gitconfig", ".gitattributes", ".gitmodules", ".githooks", ".husky", ".pre-commit-config.yaml",
		".airlock", ".claude", ".claude.json", ".mcp.json", ".codex", ".cursor", ".cursorrules", ".gemini",
		"CLAUDE.md", "CLAUDE.local.md", "AGENTS.md", "GEMINI.md",
		".vscode", ".idea", ".devcontainer",
		".bashrc", ".bash_profile", ".profile", ".zshrc", ".zshenv", ".zprofile",
	}
	guardedBelow = map[string][]string{gitFolder: {"hooks"}, ".github": {"workflows", "agents"}}
	// oftenLinked are guarded paths, beside guardedNames, that people keep elsewhere behind a link.
	oftenLinked = []string{
		".git/hooks", ".airlock/agents", ".claude/agents", ".claude/commands", ".claude/hooks", ".claude/skills",
		".claude/settings.json", ".claude/settings.local.json", ".github/workflows",
	}
)

// shortName matches the names, such as GIT~1, that Windows gives to long ones.
var shortName = regexp.MustCompile(`^([^.~]{1,6})~\d+(\.[^.]{1,3})?$`)

// plainName returns the name that the most forgiving file system takes name
// for. macOS ignores invisible characters, and Windows a stream's name and
// final dots and spaces.
func plainName(name string) string {
	name, _, _ = strings.Cut(name, ":")
	name = strings.Map(func(r rune) rune {
		if r > unicode.MaxASCII && unicode.Is(unicode.Cf, r) {
			return -1
		}
		return r
	}, name)
	return foldCase(strings.TrimRight(name, ". "))
}

// guardedName returns the entry of guardedNames that a plain name stands for, or "".
func guardedName(plain string) string {
	short := shortName.FindStringSubmatch(plain)
	for _, name := range guardedNames {
		if strings.EqualFold(name, plain) {
			return plain
		}
		if short != nil {
			stem, _, _ := strings.Cut(strings.TrimPrefix(strings.ToLower(name), "."), ".")
			if short[1] == stem[:min(len(stem), 6)] {
				return strings.ToLower(name)
			}
		}
	}
	return ""
}

// plainPath returns p as the most forgiving file system reads it, and the name
// in p that each of its names came from.
func plainPath(p path) (plain path, given map[string]string) {
	given = map[string]string{}
	for _, name := range p {
		for part := range strings.SplitSeq(name, `\`) {
			part = plainName(part)
			if guarded := guardedName(part); guarded != "" {
				part = guarded
			}
			plain, given[part] = append(plain, part), name
		}
	}
	return plain, given
}

func inGitFolder(p path) bool {
	plain, _ := plainPath(p)
	return slices.Contains(plain, gitFolder)
}

// guards returns the marks of a plain path that is guarded against writes.
func guards(plain path) (marks []mark) {
	for i, name := range plain {
		if name == gitFolder || marks == nil && guardedName(name) != "" {
			marks = append(marks, mark{name, name})
		}
		for holder, below := range guardedBelow {
			if slices.Contains(below, name) && slices.Contains(plain[:i], holder) {
				marks = append(marks, mark{holder, holder}, mark{name, name})
			}
		}
	}
	// A file of this name can turn its folder into a repository, whose settings git obeys.
	if len(plain) > 0 && plain[len(plain)-1] == headFile {
		marks = append(marks, mark{headFile, headFile})
	}
	return marks
}

// checkGuard refuses a write to a guarded or secret path, unless the operator spelled it out.
func (r *request) checkGuard(name path) error {
	plain, given := plainPath(name)
	guarded := guards(plain)
	marks := slices.Concat(guarded, protection(plain))
	for i := range marks {
		marks[i].name = given[marks[i].name]
	}
	marks = append(marks, r.secretMarks(name)...)
	acting := r.repositoryMarks(name)
	for _, a := range slices.Concat(r.guardedAliases(), r.linkedAliases()) {
		if !a.secret && name.liesIn(a.target) && !inGuardedName(a.target) {
			acting = append(acting, alias{target: name[:len(a.target)]}.mark())
		}
	}
	guarded, marks = append(guarded, acting...), append(marks, acting...)
	switch {
	case len(marks) == 0 || r.spelledOut(matches, name, marks):
		return nil
	case guarded == nil:
		return r.protected(name)
	}
	return r.needsNaming(name, "guarded, as it controls git, agents or other programs")
}

// guardedAliases returns where the workspace's own guarded paths lead, if they are links.
// Unlike linkedAliases, it looks anew for each call.
func (r *request) guardedAliases() []alias {
	if r.aliases == nil {
		r.aliases = []alias{}
		for _, name := range slices.Concat(guardedNames, oftenLinked) {
			found, _ := r.resolve(splitPath(name))
			if found.close(); found.links > 0 && len(found.real) > 0 {
				r.aliases = append(r.aliases, alias{target: found.real})
			}
		}
	}
	return r.aliases
}

func inGuardedName(p path) bool {
	plain, _ := plainPath(p)
	return guards(plain) != nil
}
