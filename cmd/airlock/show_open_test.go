//go:build unix

package main

import (
	"bufio"
	"errors"
	"html"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/airlock/airlock/runtime/journal"
)

func homeWithRun(t *testing.T, id, tenant string) string {
	t.Helper()
	dir := t.TempDir()
	kept, err := environment{home: home(dir)}.openStore()
	if err != nil {
		t.Fatal(err)
	}
	_, err = kept.Begin(t.Context(), journal.Start{Run: id, Path: "0", Tenant: tenant, Agent: "a", Spec: []byte("{}"), Time: time.Now()}, nil)
	if err := errors.Join(err, kept.Close()); err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestShowOpensARunInABrowser(t *testing.T) {
	dir := homeWithRun(t, "ferry", "acme")
	browser, opened := filepath.Join(dir, "browser"), filepath.Join(dir, "opened")
	if err := os.WriteFile(browser, []byte("#!/bin/sh\necho \"$*\" >\"$AIRLOCK_HOME/opened\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	show := exec.CommandContext(t.Context(), "airlock", "show", "last", "--artifact", "a b/c", "--attempt", "1", "--open")
	show.Env = []string{"AIRLOCK_HOME=" + dir, "BROWSER=" + browser}
	stdout, err := show.StdoutPipe()
	if err := errors.Join(err, show.Start()); err != nil {
		t.Fatal(err)
	}
	address, _ := bufio.NewReader(stdout).ReadString('\n')
	parts := regexp.MustCompile(`^(http://127\.0\.0\.1:\d+/)#/runs/ferry/agents/0/artifacts/a%20b%2Fc\?record=0&token=(\w+)\n$`).FindStringSubmatch(address)
	if parts == nil {
		t.Fatalf("got the address %q", address)
	}
	for token, want := range map[string]int{parts[2]: http.StatusOK, "wrong": http.StatusUnauthorized} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, parts[1]+"v1/runs/ferry/tree", nil)
		request.Header.Set("Authorization", "Bearer "+token)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		body, _ := io.ReadAll(response.Body)
		if _ = response.Body.Close(); response.StatusCode != want {
			t.Errorf("got %s, want %d: %s", response.Status, want, body)
		}
	}

	var argument []byte
	for deadline := time.Now().Add(time.Minute); len(argument) == 0 && time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		argument, _ = os.ReadFile(opened)
	}
	file := strings.TrimSpace(string(argument))
	page, err := os.ReadFile(file)
	if err != nil || strings.Contains(file, parts[2]) || !strings.Contains(string(page), html.EscapeString(strings.TrimSpace(address))) {
		t.Fatalf("the browser got %q, which holds %q (%v)", file, page, err)
	}
	if info, err := os.Stat(file); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("others can read the token: %v, %v", info, err)
	}
	if err := errors.Join(show.Process.Signal(os.Interrupt), show.Wait()); err != nil {
		t.Error(err)
	}
	if _, err := os.Stat(filepath.Dir(file)); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("the file is left behind: %v", err)
	}
}

func TestShowServesOnWithoutABrowser(t *testing.T) {
	show := exec.CommandContext(t.Context(), "airlock", "show", "ferry", "--open")
	show.Env = []string{"AIRLOCK_HOME=" + homeWithRun(t, "ferry", ""), "BROWSER=/no/such/browser"}
	stderr, err := show.StderrPipe()
	if err := errors.Join(err, show.Start()); err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(stderr); !strings.Contains(lines.Text(), "paste the address"); {
		if !lines.Scan() {
			t.Fatal("it ended without advice")
		}
	}
	if err := errors.Join(show.Process.Signal(os.Interrupt), show.Wait()); err != nil {
		t.Error(err)
	}
}
