package sandbox

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAMountPointMayNotPassALink(t *testing.T) {
	view, history := t.TempDir(), t.TempDir()
	for _, dir := range []string{view, history} {
		if err := os.Symlink(t.TempDir(), filepath.Join(dir, "link")); err != nil {
			t.Fatal(err)
		}
	}
	for path, want := range map[string]string{
		"link": "symbolic link", "link/below": "symbolic link", ".git/link": "symbolic link",
		"../up": "not below", "/usr": "not below", ".": "not below", ".git/objects": "", "new/below": "",
	} {
		var inv invocation
		err := inv.mountView(layout{}, Job{Dir: view, ReadOnly: []Bind{{history, ".git"}, {t.TempDir(), path}}})
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", path, err, want)
		}
	}
}
