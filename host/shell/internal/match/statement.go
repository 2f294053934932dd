package match

import (
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A checker walks one command. Each method returns the canonical text of its
// node, and refuses every kind of node that it does not know.
type checker struct {
	source string
	grants *grants

	root string
	// dir is the working directory if every cd so far succeeds.
	dir string
	// moved says that a cd has come which no grant covers.
	moved bool

	nesting, commands int
	usesProgramTwin   bool
}

func (c *checker) text(node syntax.Node) string {
	end := min(node.End().Offset(), uint(len(c.source)))
	return c.source[min(node.Pos().Offset(), end):end]
}

func (c *checker) refuse(kind string, node syntax.Node) error {
	return needsWholeTool(kind + " " + excerpt(c.text(node)))
}

func (c *checker) list(statements []*syntax.Stmt) (string, error) {
	texts := make([]string, len(statements))
	for i, statement := range statements {
		var err error
		if texts[i], err = c.statement(statement); err != nil {
			return "", err
		}
	}
	return strings.Join(texts, "; "), nil
}

func (c *checker) statement(s *syntax.Stmt) (string, error) {
	if s.Background || s.Coprocess || s.Disown {
		return "", c.refuse("the background job", s)
	}
	var redirections strings.Builder
	for _, r := range s.Redirs {
		text, err := c.redirection(r)
		if err != nil {
			return "", err
		}
		redirections.WriteString(" " + text)
	}
	text, err := c.command(s)
	if s.Negated {
		text = "! " + text
	}
	return text + redirections.String(), err
}

func (c *checker) command(s *syntax.Stmt) (string, error) {
	switch command := s.Cmd.(type) {
	case *syntax.CallExpr:
		return c.simple(command)
	case *syntax.BinaryCmd:
		return c.binary(command)
	case *syntax.Block:
		return c.group("{ %s; }", command.Stmts)
	case *syntax.Subshell:
		defer func(dir string, moved bool) { c.dir, c.moved = dir, moved }(c.dir, c.moved)
		return c.group("( %s )", command.Stmts)
	case *syntax.FuncDecl:
		return "", c.refuse("the function", s)
	case *syntax.DeclClause:
		return "", c.refuse("the assignment", s)
	case *syntax.ArithmCmd, *syntax.LetClause:
		return "", c.refuse("the arithmetic", s)
	}
	return "", c.refuse("the shell construct", s)
}

func (c *checker) group(format string, statements []*syntax.Stmt) (string, error) {
	if c.nesting++; c.nesting > maxNesting {
		return "", needsWholeTool(fmt.Sprintf("nesting more than %d deep", maxNesting))
	}
	defer func() { c.nesting-- }()
	text, err := c.list(statements)
	return fmt.Sprintf(format, text), err
}

func (c *checker) binary(b *syntax.BinaryCmd) (string, error) {
	left, err := c.statement(b.X)
	if err != nil {
		return "", err
	}
	right, err := c.statement(b.Y)
	return left + " " + b.Op.String() + " " + right, err
}

// redirection accepts only what touches no file: joining the two output
// streams, and /dev/null.
func (c *checker) redirection(r *syntax.Redirect) (string, error) {
	var stream string
	if r.N != nil {
		stream = r.N.Value
	}
	target, err := c.word(r.Word)
	if err != nil {
		return "", err
	}
	isOutput := stream == "" || stream == "1" || stream == "2"
	var harmless bool
	switch r.Op {
	case syntax.DplOut:
		harmless = isOutput && (target.is("1") || target.is("2"))
	case syntax.RdrOut, syntax.AppOut:
		harmless = isOutput && target.is("/dev/null")
	case syntax.RdrIn, syntax.RdrAll, syntax.AppAll:
		harmless = stream == "" && target.is("/dev/null")
	}
	if !harmless {
		return "", c.refuse("the redirection", r)
	}
	return stream + r.Op.String() + target.value, nil
}
