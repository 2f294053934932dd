package workspace

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
)

const (
	maxExpressionBytes = 2048
	maxExpressionSteps = 4096
	// compileCost is charged for each byte of an expression. A short class can
	// stand for thousands of characters.
	compileCost = 1024
)

// An expression is a regular expression, and the price of matching with it.
type expression struct {
	*regexp.Regexp
	// midway is set for an expression that may span lines. It skips one character
	// first, so that ^ and \b see what precedes a search that starts mid-text.
	midway *regexp.Regexp
	// weight is the charge for each byte searched.
	weight int
}

func compileExpression(m *meter, source string, ignoreCase, multiline bool) (*expression, error) {
	if len(source) > maxExpressionBytes {
		return nil, fmt.Errorf("it is longer than %d bytes", maxExpressionBytes)
	}
	if !m.add(len(source) * compileCost) {
		return nil, m.err
	}
	flags, mode := "", syntax.Perl
	if ignoreCase {
		flags, mode = "(?i)", mode|syntax.FoldCase
	}
	if multiline {
		flags += "(?ms)"
	}
	tree, err := syntax.Parse(source, mode)
	if err != nil {
		return nil, fmt.Errorf("%w (the syntax is RE2, without look-around or back-references)", err)
	}
	size := steps(tree)
	if size > maxExpressionSteps {
		return nil, fmt.Errorf("with its repetitions written out, it has more than %d steps", maxExpressionSteps)
	}
	if !multiline && needsLineEnding(tree) {
		return nil, errors.New("it holds a line ending, which can match only when multiline is true")
	}
	e := &expression{weight: 1 + size/4}
	if e.Regexp, err = regexp.Compile(flags + source); err != nil {
		return nil, err
	}
	if multiline {
		if e.midway, err = regexp.Compile(flags + ".(?:" + source + ")"); err != nil {
			// An open \Q has taken the closing parenthesis for text.
			e.midway, err = regexp.Compile(flags + ".(?:" + source + `\E)`)
		}
	} else if _, literal := e.LiteralPrefix(); literal {
		e.weight = 1
	}
	return e, err
}

// steps estimates the size of the compiled program, before that is allocated.
func steps(tree *syntax.Regexp) int {
	size := 1
	if tree.Op == syntax.OpLiteral {
		size = len(tree.Rune)
	}
	for _, sub := range tree.Sub {
		size += steps(sub)
	}
	if tree.Op == syntax.OpRepeat {
		size *= max(tree.Min, tree.Max, 1)
	}
	return min(size, maxExpressionSteps+1)
}

func needsLineEnding(tree *syntax.Regexp) bool {
	switch tree.Op {
	case syntax.OpLiteral:
		return slices.Contains(tree.Rune, '\n')
	case syntax.OpConcat, syntax.OpCapture, syntax.OpPlus:
		return slices.ContainsFunc(tree.Sub, needsLineEnding)
	default:
		return false
	}
}
