package main

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
)

// workspaceFor opens no folder unless a grant needs one, since a client starts its servers anywhere.
func (f *mcpFlags) workspaceFor(s *service, grants []string) (map[string]string, error) {
	named, err := toolsNamedBy(grants)
	isNamed := func(tool string) bool { return named[tool] }
	if err != nil || !reachesShell(named) && !slices.ContainsFunc(append([]string{"Write", "Edit"}, readingTools...), isNamed) {
		return nil, err
	}
	dir := absolute(s.workspace)
	if f.grants.dir == "" && holdsUserHome(dir) {
		return nil, fmt.Errorf("the client started this server in %s, which is too much to be a workspace by default: give --dir", dir)
	}
	s.logger.Info("the workspace is " + dir)
	return map[string]string{workspaceName(dir): dir}, nil
}

// workspaceName is the same whenever a folder is served, so that a run can go on
// after a restart, and only in its own folder.
func workspaceName(dir string) string {
	return fmt.Sprintf("mcp-%.8x", sha256.Sum256([]byte(realPath(dir))))
}

func realPath(path string) string {
	resolved, _ := filepath.EvalSymlinks(absolute(path))
	return cmp.Or(resolved, absolute(path))
}

// holdsUserHome is also true of the root.
func holdsUserHome(dir string) bool {
	dir = realPath(dir)
	userHome, unknown := os.UserHomeDir()
	below, err := filepath.Rel(dir, realPath(userHome))
	return dir == filepath.Dir(dir) || unknown == nil && err == nil && filepath.IsLocal(below)
}
