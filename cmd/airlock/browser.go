package main

import (
	"cmp"
	"context"
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	goruntime "runtime"
)

// openInBrowser returns once it has failed, or else when ctx ends.
func openInBrowser(ctx context.Context, address string) error {
	// Every user of a machine can read a program's arguments. So the browser
	// gets the name of a private file, which sends it on.
	dir, err := os.MkdirTemp("", "airlock-open-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	page := filepath.Join(dir, "open.html")
	const forward = `<!doctype html><meta http-equiv="refresh" content="0;url=%s"><title>Airlock</title><a href="%[1]s">Open the run</a>`
	if err := os.WriteFile(page, fmt.Appendf(nil, forward, html.EscapeString(address)), 0o600); err != nil {
		return err
	}
	opener := openerOf(page)
	opener.SysProcAttr = outOfCtrlC
	if err := opener.Start(); err != nil {
		return err
	}
	// The opener may be the browser itself, which outlives this command.
	ended := make(chan error, 1)
	go func() { ended <- opener.Wait() }()
	select {
	case err := <-ended:
		if err != nil {
			return fmt.Errorf("%s: %w", opener.Args[0], err)
		}
		<-ctx.Done()
	case <-ctx.Done():
	}
	return nil
}

func openerOf(file string) *exec.Cmd {
	switch chosen := os.Getenv("BROWSER"); {
	case chosen == "" && goruntime.GOOS == "darwin":
		return exec.Command("open", file)
	case chosen == "" && goruntime.GOOS == "windows":
		return exec.Command("rundll32", "url.dll,FileProtocolHandler", file)
	default:
		return exec.Command(cmp.Or(chosen, "xdg-open"), file)
	}
}
