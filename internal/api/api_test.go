// Package api pins the public API. api.txt lists every exported name with its
// signature, and a line that is there stays for good. After exporting more, run
//
//	go test ./internal/api -add
package api

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
)

const listFile = "api.txt"

var add = flag.Bool("add", false, "add the lines that "+listFile+" lacks")

func TestThePublicAPIIsAsListed(t *testing.T) {
	text, err := os.ReadFile(listFile)
	if err != nil {
		t.Fatal(err)
	}
	listed := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	var found listing
	for _, pkg := range publicPackages(t) {
		found.addPackage(pkg)
	}
	for _, line := range found.leaks {
		t.Errorf("this names a type that is internal, or wazero's:\n%s", line)
	}
	for _, line := range without(listed, found.lines) {
		t.Errorf("this is gone or has changed, which breaks programs that use it:\n%s", line)
	}
	unlisted := without(found.lines, listed)
	if *add && !t.Failed() {
		all := slices.Sorted(slices.Values(append(listed, unlisted...)))
		if err := os.WriteFile(listFile, []byte(strings.Join(all, "\n")+"\n"), 0o666); err != nil {
			t.Fatal(err)
		}
		return
	}
	for _, line := range unlisted {
		t.Errorf("this is new: unexport it, or support it for good with 'go test ./internal/api -add':\n%s", line)
	}
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}
