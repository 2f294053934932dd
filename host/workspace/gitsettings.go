package workspace

import (
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"hash"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// keptGitSettings say how a repository is stored. None names a program, a file or a server.
var keptGitSettings = []string{
	"core.repositoryformatversion", "core.filemode", "core.symlinks", "core.autocrlf", "core.eol",
	"extensions.objectformat", "extensions.refstorage",
}

var gitSettingLine = regexp.MustCompile(`^([a-z]+)\s*=\s*"?([a-z0-9]{1,8})"?\s*([#;].*)?$`)

// gitSettings holds values by section and key.
type gitSettings map[string]string

// readGitSettings picks keptGitSettings from a repository's config. Asking git
// would let the repository choose what runs on the host.
func readGitSettings(config []byte) gitSettings {
	settings, section := gitSettings{}, ""
	for line := range strings.Lines(string(config)) {
		line = strings.ToLower(strings.TrimSpace(line))
		if header, opens := strings.CutPrefix(line, "["); opens {
			section, line, _ = strings.Cut(header, "]")
			// Longer than any that is kept, and cheap to join to each key.
			section = section[:min(len(section), 16)]
		}
		if found := gitSettingLine.FindStringSubmatch(strings.TrimSpace(line)); found != nil {
			if key := section + "." + found[1]; slices.Contains(keptGitSettings, key) {
				settings[key] = found[2]
			}
		}
	}
	return settings
}

func (s gitSettings) forView() []byte {
	// The view's copies share only their size and modification time with what the index recorded.
	config := []byte("[core]\n\tcheckstat = minimal\n\ttrustctime = false\n")
	for _, name := range slices.Sorted(maps.Keys(s)) {
		section, key, _ := strings.Cut(name, ".")
		config = fmt.Appendf(config, "[%s]\n\t%s = %s\n", section, key, s[name])
	}
	return config
}

// newHash returns the function that names the repository's objects.
func (s gitSettings) newHash() hash.Hash {
	if s["extensions.objectformat"] == "sha256" {
		return sha256.New()
	}
	return sha1.New()
}

// findRepository returns the top of the git checkout that a host folder is in.
func findRepository(dir string) (top string, found bool) {
	for below := ""; dir != below; dir, below = filepath.Dir(dir), dir {
		info, err := os.Stat(filepath.Join(dir, gitFolder))
		if err == nil && info.IsDir() {
			_, err = os.Lstat(filepath.Join(dir, gitFolder, "HEAD"))
		}
		if err == nil {
			return dir, true
		}
	}
	return "", false
}
