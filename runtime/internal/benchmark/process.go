package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

func folderOf(ctx context.Context, pkg string) (string, error) {
	return outputOf(exec.CommandContext(ctx, "go", "list", "-f", "{{.Dir}}", pkg))
}

// cacheFolder names a folder that outlasts the command.
func cacheFolder(name string) (string, error) {
	cache, err := os.UserCacheDir()
	return filepath.Join(cache, "airlock-benchmark", name), err
}

// newScratch avoids the temporary folder, which is often in memory, where SQLite would never wait for a disk.
func newScratch() (string, error) {
	parent, err := cacheFolder("")
	if err == nil {
		err = os.MkdirAll(parent, 0o700)
	}
	if err != nil {
		return "", err
	}
	return os.MkdirTemp(parent, "scratch-")
}

// outputOf runs a command. Its error has what the command complained of.
func outputOf(command *exec.Cmd) (string, error) {
	var complaints strings.Builder
	command.Stderr = &complaints
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", filepath.Base(command.Path), err, strings.TrimSpace(complaints.String()))
	}
	return strings.TrimSpace(string(output)), nil
}

// plainEnvironment keeps the user's keys, servers, collectors and proxies from a contender's process.
func plainEnvironment() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(strings.ToUpper(variable), "=")
		prefix, _, _ := strings.Cut(name, "_")
		return slices.Contains([]string{"AIRLOCK", "OPENAI", "OTEL"}, prefix) || strings.HasSuffix(name, "_PROXY")
	})
}
