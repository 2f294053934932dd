// Package match decides whether Bash grants cover a command.
//
// Under pattern grants the text that came in is never run. [Check] parses it,
// accepts a small part of the language, and writes that part out again with
// every word quoted. If the parser reads some text differently from bash, what
// runs is still what was checked.
package match

import (
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/internal/runes"
)

// Tool is the name in the grants.
const Tool = "Bash"

const (
	// maxBytes stays below the kernel's bound on one argument.
	maxBytes = 96 << 10
	// maxParsedBytes also bounds the parser's recursion.
	maxParsedBytes = 16 << 10
	maxNesting     = 16
	maxCommands    = 128
)

// Check returns the script to run for command, or an [abi.Error]. The script
// must start in root, the workspace's path in the sandbox.
func Check(command string, scope host.Scope, root string) (script string, err error) {
	switch {
	case scope.Empty():
		return "", deny(Tool, "%s is not granted", Tool)
	case strings.TrimSpace(command) == "":
		return "", abi.Errorf(abi.BadRequest, "the command is empty")
	case strings.ContainsRune(command, 0):
		return "", abi.Errorf(abi.BadRequest, "the command holds a NUL byte")
	case len(command) > maxBytes:
		return "", abi.Errorf(abi.TooLarge, "the command has %d bytes, and the limit is %d", len(command), maxBytes)
	case scope.Allows(isWildcard):
		return command, nil
	case len(command) > maxParsedBytes:
		return "", needsWholeTool(fmt.Sprintf("a command of more than %d bytes", maxParsedBytes))
	}
	file, err := parse(command)
	if err != nil {
		return "", deny(Tool, "the command cannot be parsed (%.200s), so no pattern covers it: correct it, or it needs the grant %s", err, Tool)
	}
	c := &checker{source: command, grants: newGrants(scope), root: root, dir: root}
	for node := range syntax.Preorder(file) {
		// The parser joins the next line to such a comment's command, and bash does not.
		if comment, ok := node.(*syntax.Comment); ok && strings.HasSuffix(strings.TrimRight(comment.Text, "\r\n"), `\`) {
			return "", needsWholeTool("a comment that ends in a backslash")
		}
	}
	if script, err = c.list(file.Stmts); err != nil {
		return "", err
	}
	if err := c.grants.denial(); err != nil {
		return "", err
	}
	if script = c.prelude() + script; len(script) > maxBytes {
		return "", needsWholeTool("a command that needs so much quoting")
	}
	return script, nil
}

func parse(text string) (file *syntax.File, err error) {
	// The text is a guest's, and a fault in the parser must not end the host.
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("the parser failed: %v", fault)
		}
	}()
	return syntax.NewParser(syntax.Variant(syntax.LangBash), syntax.KeepComments(true)).Parse(strings.NewReader(text), "")
}

func deny(grant, format string, args ...any) error {
	err := abi.Errorf(abi.Denied, format, args...)
	err.Grant = grant
	return err
}

func needsWholeTool(what string) error {
	return deny(Tool, "%s is not allowed under a pattern grant: do without it, or it needs the grant %s", what, Tool)
}

// excerpt quotes the start of a part of a command for a message.
func excerpt(text string) string {
	return fmt.Sprintf("%#q", runes.Clip(text, 120, "…"))
}
