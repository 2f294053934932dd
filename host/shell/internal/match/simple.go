package match

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// statefulBuiltins run their arguments as code, or change what a later command
// in the same shell means. So no pattern covers them.
var statefulBuiltins = strings.Fields(`. alias bg bind builtin caller command compgen complete compopt
	declare dirs disown enable eval exec export fc fg getopts hash history jobs let local mapfile popd
	pushd read readarray readonly set shopt source suspend trap typeset unalias unset wait`)

// programTwins are builtins that can run code, as in test -v 'a[$(id)]'. The
// programs of the same names cannot, and run instead.
var programTwins = []string{"printf", "test", "["}

func (c *checker) prelude() string {
	if !c.usesProgramTwin {
		return ""
	}
	return "enable -n " + strings.Join(programTwins, " ") + "; "
}

func (c *checker) simple(call *syntax.CallExpr) (string, error) {
	if len(call.Assigns) > 0 {
		return "", c.refuse("the assignment", call.Assigns[0])
	}
	if c.commands++; c.commands > maxCommands {
		return "", needsWholeTool(fmt.Sprintf("a list of more than %d commands", maxCommands))
	}
	words, err := c.words(call.Args)
	if err != nil {
		return "", err
	}
	name := words[0].value
	switch {
	// Bash takes a name that starts with % for a job.
	case !words[0].known || strings.HasPrefix(name, "%"):
		return "", c.refuse("the computed command name", call.Args[0])
	case slices.Contains(statefulBuiltins, name):
		return "", c.refuse("the shell builtin", call)
	case name == "cd" && !c.grants.cover(words):
		return c.changeDirectory(call, words[1:])
	case c.moved && strings.Contains(name, "/") && !path.IsAbs(name):
		return "", deny(Tool+"(cd:*)", "after cd, %s is not the program that a grant names: run it from the top of the workspace, or it needs the grant %s(cd:*)", excerpt(name), Tool)
	}
	c.usesProgramTwin = c.usesProgramTwin || slices.Contains(programTwins, name)
	c.grants.require(words, c.text(call))
	texts := make([]string, len(words))
	for i, w := range words {
		texts[i] = w.text
	}
	return strings.Join(texts, " "), nil
}

// changeDirectory allows a cd that stays in the workspace. Links, and a cd that
// fails, show only when it runs, so the script looks again where it has arrived.
func (c *checker) changeDirectory(call *syntax.CallExpr, args []word) (string, error) {
	var dir string
	if len(args) == 1 && args[0].known && !strings.HasPrefix(args[0].value, "-") {
		if dir = path.Clean(args[0].value); !path.IsAbs(dir) {
			dir = path.Join(c.dir, dir)
		}
	}
	if !strings.HasPrefix(dir+"/", c.root+"/") {
		return "", deny(Tool+"(cd:*)", "%s does not name one folder in the workspace (%s), so it needs the grant %s(cd:*)", excerpt(c.text(call)), c.root, Tool)
	}
	c.dir = dir
	c.moved = c.moved || !args[0].is(".") && path.Clean(args[0].value) != c.root
	return fmt.Sprintf(`{ cd -P %s && case "$PWD/" in %s*) ;; *) echo 'cd: that folder is outside the workspace' >&2; exit 1;; esac; }`,
		args[0].text, quote(c.root+"/")), nil
}
