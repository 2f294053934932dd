package web

import (
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// Lists nested deeper than maxIndent are indented no further.
const maxIndent = 6

// A converter turns HTML into text with a little Markdown. It reads tokens and
// builds no tree, because tree construction is quadratic on hostile nesting.
type converter struct {
	layout
	links linker
	// unseen is the open element, such as a script, whose text is not shown.
	unseen    atom.Atom
	templates int
	// lists has the next number of each open list, or 0 for one with bullets.
	lists []int
	// cells counts those in the current row of a table.
	cells int
}

func htmlToText(source string, address *url.URL) string {
	c := converter{links: newLinker(address, len(source))}
	tokens := html.NewTokenizer(strings.NewReader(source))
	for tokens.Next() != html.ErrorToken {
		token := tokens.Token()
		switch token.Type {
		case html.TextToken:
			if c.unseen == 0 && c.templates == 0 {
				c.text(token.Data)
			}
		case html.StartTagToken, html.SelfClosingTagToken:
			// No script runs here, so noscript holds markup. In SVG and XHTML, <title/> is whole.
			if token.DataAtom == atom.Noscript || token.Type == html.SelfClosingTagToken && token.DataAtom != atom.Script {
				tokens.NextIsNotRawText()
			}
			c.open(token)
			if token.Type == html.SelfClosingTagToken && token.DataAtom != atom.Script {
				c.close(token.DataAtom)
			}
		case html.EndTagToken:
			c.close(token.DataAtom)
		}
	}
	return c.finish()
}

func (c *converter) open(tag html.Token) {
	switch tag.DataAtom {
	case atom.Script, atom.Style, atom.Iframe, atom.Noembed, atom.Noframes:
		c.unseen = tag.DataAtom
	case atom.Template:
		c.templates++
	}
	if c.templates > 0 {
		return
	}
	c.separate(tag.DataAtom)
	switch tag.DataAtom {
	case atom.Base:
		c.links.rebase(attribute(tag, "href"))
	case atom.A:
		c.openLink(c.links.resolve(attribute(tag, "href")))
	case atom.Img:
		if alt := strings.TrimSpace(attribute(tag, "alt")); alt != "" {
			c.text("(image: " + alt + ")")
		}
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		c.marker = strings.Repeat("#", int(tag.Data[1]-'0')) + " "
	case atom.Ul, atom.Menu:
		c.lists = append(c.lists, 0)
	case atom.Ol:
		start, _ := strconv.Atoi(attribute(tag, "start"))
		c.lists = append(c.lists, max(start, 1))
	case atom.Li:
		c.marker = c.bullet()
	case atom.Tr:
		c.cells = 0
	case atom.Td, atom.Th:
		if c.cells++; c.cells > 1 {
			c.text(" | ")
		}
	case atom.Sup:
		c.text("^") // Or 10<sup>3</sup> would read as 103.
	case atom.Pre:
		c.openVerbatim()
	}
}

func (c *converter) close(tag atom.Atom) {
	if tag == c.unseen {
		c.unseen = 0
	}
	if c.templates > 0 {
		if tag == atom.Template {
			c.templates--
		}
		return
	}
	switch tag {
	case atom.A:
		c.closeLink()
	case atom.Ul, atom.Ol, atom.Menu:
		c.lists = c.lists[:max(len(c.lists)-1, 0)]
	case atom.Li, atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		c.marker = ""
	case atom.Pre:
		c.closeVerbatim()
	}
	if tag != atom.Br {
		c.separate(tag)
	}
}

// separate asks for the white space that goes on either side of an element.
func (c *converter) separate(tag atom.Atom) {
	switch tag {
	case atom.P, atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6, atom.Title, atom.Table, atom.Pre,
		atom.Blockquote, atom.Hr, atom.Dl, atom.Figure:
		c.breakLines(2)
	case atom.Br, atom.Div, atom.Li, atom.Ul, atom.Ol, atom.Menu, atom.Tr, atom.Dt, atom.Dd, atom.Section, atom.Article,
		atom.Header, atom.Footer, atom.Nav, atom.Main, atom.Aside, atom.Form, atom.Fieldset, atom.Details,
		atom.Summary, atom.Caption, atom.Figcaption, atom.Address, atom.Option, atom.Textarea:
		c.breakLines(1)
	case atom.Button, atom.Label:
		c.space = true
	}
}

func (c *converter) bullet() string {
	depth := len(c.lists) - 1
	indent := strings.Repeat("  ", min(max(depth, 0), maxIndent))
	if depth < 0 || c.lists[depth] == 0 {
		return indent + "- "
	}
	c.lists[depth]++
	return indent + strconv.Itoa(c.lists[depth]-1) + ". "
}

func attribute(tag html.Token, name string) string {
	for _, a := range tag.Attr {
		if a.Key == name {
			return a.Val
		}
	}
	return ""
}
