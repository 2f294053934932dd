package mcp

import (
	"crypto/sha256"
	"fmt"
	"regexp"
)

// maxNameBytes is the longest name of a function that OpenAI's servers take.
const maxNameBytes = 64

var (
	// With no double underscore in it, a server's name cannot pass for another's.
	serverName = regexp.MustCompile(`^[A-Za-z0-9]+([_-][A-Za-z0-9]+)*$`)
	unfit      = regexp.MustCompile(`[^A-Za-z0-9_-]`)
)

func validServerName(name string) bool { return len(name) <= 32 && serverName.MatchString(name) }

// localNames gives each of a server's distinct names one that models accept. The
// result does not depend on their order, so a grant keeps its meaning.
func localNames(prefix string, names []string) map[string]string {
	claims := map[string]int{}
	for _, name := range names {
		claims[unfit.ReplaceAllString(name, "_")]++
	}
	local := map[string]string{}
	for _, name := range names {
		plain := unfit.ReplaceAllString(name, "_")
		whole := prefix + plain
		if len(whole) > maxNameBytes || plain != name && claims[plain] > 1 {
			digest := sha256.Sum256([]byte(name))
			suffix := fmt.Sprintf("_%x", digest[:4])
			whole = whole[:min(len(whole), maxNameBytes-len(suffix))] + suffix
		}
		local[name] = whole
	}
	return local
}
