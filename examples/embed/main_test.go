package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

func Example() {
	main()
	// Output: done - Staff get 28 days of holiday.
}

func TestTheREADMEShowsThisCode(t *testing.T) {
	read := func(path string) string {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		return strings.Join(strings.Fields(string(text)), " ")
	}
	source := read("main.go") + read("agent/main.go")
	blocks := regexp.MustCompile("```go (.*?) ```").FindAllStringSubmatch(read("../../README.md"), -1)
	if len(blocks) == 0 {
		t.Error("the README has no Go code")
	}
	for _, block := range blocks {
		if !strings.Contains(source, block[1]) {
			t.Errorf("this is in the README, but not in the example: %s", block[1])
		}
	}
}

func TestAnEmbedderLinksOnlyWhatItUses(t *testing.T) {
	listed, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".", "../../host/openai").Output()
	if err != nil || !strings.Contains(string(listed), "wazero") {
		t.Fatalf("go list: %v", err)
	}
	if found := regexp.MustCompile(`(?m)^.*(extism|cobra|temporal|sqlite|pgx|oras|modelcontextprotocol|opentelemetry|grpc|/workspace).*$`).FindAll(listed, -1); found != nil {
		t.Errorf("it links %s", found)
	}
}
