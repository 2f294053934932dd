package settings

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/airlock/airlock/abi"
)

// Load reads the settings in home, which may be empty, and those of a trusted
// workspace, if one is named. It returns the path of workspace settings that it left out.
func Load(home, workspace string) (s Settings, untrusted string, err error) {
	if home != "" {
		path := filepath.Join(home, FileName)
		if data, err := readFile(path); err == nil {
			if s, err = parse(path, home, data); err != nil {
				return s, "", err
			}
		} else if !isMissing(err) {
			return s, "", err
		}
	}
	if workspace == "" {
		return s, "", nil
	}
	local, err := OpenWorkspace(home, workspace)
	switch {
	case isMissing(err):
		return s, "", nil
	// Until it is trusted, not even a file that cannot be read may stop a run.
	case err != nil || !local.Trusted():
		return s, workspaceFile(workspace), nil
	}
	extra, err := local.Parse()
	return extra.under(s), "", err
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func workspaceFile(workspace string) string { return filepath.Join(workspace, ".airlock", FileName) }

func readFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxSize {
		return nil, fmt.Errorf("%s is not a plain file of at most %s", path, abi.Size(maxSize))
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, maxSize))
}

// A WorkspaceFile is a workspace's settings, as they were when they were read.
type WorkspaceFile struct {
	Path      string
	Data      []byte
	workspace string
	// record is where the user's trust in the file is kept, if there is a home.
	record string
}

// OpenWorkspace reads a workspace's settings, without acting on them.
func OpenWorkspace(home, workspace string) (*WorkspaceFile, error) {
	resolved, err := filepath.Abs(workspace)
	if err == nil {
		resolved, err = filepath.EvalSymlinks(resolved)
	}
	if err != nil {
		return nil, err
	}
	f := &WorkspaceFile{Path: workspaceFile(resolved), workspace: resolved}
	if home != "" {
		f.record = filepath.Join(home, "trusted", digest([]byte(resolved)))
		// In the user's home folder, .airlock is Airlock's own.
		own, _ := os.Stat(home)
		if here, _ := os.Stat(filepath.Dir(f.Path)); own != nil && here != nil && os.SameFile(own, here) {
			return nil, fmt.Errorf("%s is your own settings: %w", f.Path, fs.ErrNotExist)
		}
	}
	f.Data, err = readFile(f.Path)
	return f, err
}

func digest(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:])
}

// Parse reads the settings. Their relative paths start from the workspace.
func (f *WorkspaceFile) Parse() (Settings, error) { return parse(f.Path, f.workspace, f.Data) }

// Trusted reports whether the user has trusted these very bytes in this very place.
func (f *WorkspaceFile) Trusted() bool {
	recorded, err := os.ReadFile(f.record)
	return err == nil && string(recorded) == digest(f.Data)
}

// Trust holds until the file changes.
func (f *WorkspaceFile) Trust() error {
	if f.record == "" {
		return errors.New("there is nowhere to record it: set AIRLOCK_HOME")
	}
	if err := os.MkdirAll(filepath.Dir(f.record), 0o700); err != nil {
		return err
	}
	return os.WriteFile(f.record, []byte(digest(f.Data)), 0o600)
}

// Revoke undoes Trust.
func (f *WorkspaceFile) Revoke() error {
	if err := os.Remove(f.record); !isMissing(err) {
		return err
	}
	return nil
}
