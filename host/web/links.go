package web

import (
	"net/url"
	"strings"
)

// A linker makes a page's links absolute, so that an agent can fetch them.
type linker struct {
	base     *url.URL
	baseSize int
	rebased  bool
	// budget is what resolving may still add. A long base and many short links
	// would otherwise make the text quadratic in the page.
	budget int
}

func newLinker(base *url.URL, pageSize int) linker {
	// The query is the guest's own text, which must not become evidence.
	bare := *base
	bare.RawQuery = ""
	return linker{base: &bare, baseSize: len(bare.String()), budget: 2*pageSize + 64<<10}
}

// rebase obeys the first base element that has an address.
func (l *linker) rebase(href string) {
	if l.rebased || href == "" {
		return
	}
	l.rebased = true
	if base, err := l.base.Parse(strings.TrimSpace(href)); err == nil {
		l.base, l.baseSize = base, len(base.String())
	}
}

// resolve returns "" for a link that leads to no other page or mailbox.
func (l *linker) resolve(href string) string {
	href = strings.TrimSpace(href)
	if href == "" || href[0] == '#' || len(href) > maxURLBytes {
		return ""
	}
	link, err := url.Parse(href)
	if err != nil {
		return ""
	}
	if !link.IsAbs() && l.budget >= l.baseSize {
		l.budget -= l.baseSize
		link = l.base.ResolveReference(link)
	}
	if link.IsAbs() && defaultPorts[link.Scheme] == 0 && link.Scheme != "mailto" {
		return ""
	}
	return link.String()
}
