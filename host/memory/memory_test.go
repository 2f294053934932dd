package memory

import (
	"slices"
	"strings"
	"testing"
)

// The checks that need a store are in memorytest.

func TestMermaidKeepsLabelsAsText(t *testing.T) {
	writer := Source{Agent: "x\"]\nclick n1 <b>`%%", Run: "r1", Path: "0.1"}
	read := Access{Op: OpRead, By: Source{Agent: "读者", Run: "r2", Path: "0"}}
	for _, key := range []string{`a"|#;`, "b", "c", "d", "e", "f", "g"} {
		read.Entries = append(read.Entries, Ref{Key: key, Version: 1, Source: writer})
	}
	recall := Access{Op: OpRecall, By: read.By, Entries: []Ref{{Key: "rule", Version: 2}}}
	want := `flowchart LR
  n1["读者<br>run r2 at 0"]
  n2["x#34;#93;#10;click n1 #60;b#62;#96;#37;#37;<br>run r1 at 0.1"]
  n3["the operator"]
  n2 -->|"a#34;#124;#35;#59; v1<br>b v1<br>c v1<br>d v1<br>e v1<br>and 2 more"| n1
  n3 -.->|"rule v2"| n1
`
	if got := GraphOf([]Access{read, read, recall}).Mermaid(); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

// Stores hold these terms. If they change, old entries are no longer found.
func TestIndexTermsAreAsStored(t *testing.T) {
	got := indexTerms(Entry{Key: "build-notes", Content: Content{Text: "The Café's 1,000 tests ran. 项目的预算", Tags: []string{"go 1"}}})
	want := append([]string{"#go 1"}, strings.Fields("* 1 1000 build cafe go note run test 目 算 项 项目 预 预算")...)
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestCheckPattern(t *testing.T) {
	for pattern, valid := range map[string]bool{"working": true, "Private": true, "long/global": true, "short/global": false, "*": false, "task/long": false} {
		if err := CheckPattern(pattern); (err == nil) != valid {
			t.Errorf("%q: got %v", pattern, err)
		}
	}
}
