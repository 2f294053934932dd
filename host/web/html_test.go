package web

import (
	"net/url"
	"strings"
	"testing"
)

var pageURL = &url.URL{Scheme: "https", Host: "a.example", Path: "/docs/page"}

func TestHTMLBecomesText(t *testing.T) {
	for source, want := range map[string]string{
		"<title>T</title><style>p{}</style><h2>A &amp;\n B</h2><p>one<br>t<b>w</b>o": "T\n\n## A & B\n\none\ntwo",
		"a<script>if (1<2) '</p>'</script><!-- c --><template><p>t</template>b":      "ab",
		"<noscript><p>no script</p></noscript><svg><title/><style/></svg>end":        "no script\n\nend",
		`see <a href="../x?q=1"> it </a>, <a href=#top>top</a> <a href=y></a>`:       "see [it](https://a.example/x?q=1) , top",
		`<base href="//b.example/"><a href=x><img alt=Logo></a>`:                     "[(image: Logo)](https://b.example/x)",
		`<a href="javascript:go()">go</a>`:                                           "go",
		"<ol start=3><li><p>a<ul><li>b</ul><li>c</ol>":                               "3. a\n  - b\n4. c",
		"<table><tr><th>a<th>b<tr><td>10<sup>3</sup><td>2</table>":                   "a | b\n10^3 | 2",
		"x<pre>\nif a {\n\t<i>b</i>\n}</pre>y":                                       "x\n\n```\nif a {\n\tb\n}\n```\n\ny",
	} {
		if got := htmlToText(source, pageURL); got != want {
			t.Errorf("%s:\n got %q\nwant %q", source, got, want)
		}
	}
}

func TestHostileHTMLGivesLinearText(t *testing.T) {
	long := `<base href="/` + strings.Repeat("a", 4000) + `/">`
	for _, unit := range []string{"<div>", "<ul><li>x", "<b><a href=x>y", "<table><td>", "<pre>", "</ol></pre>"} {
		source := long + strings.Repeat(unit, 30_000) + "end"
		if got := htmlToText(source, pageURL); len(got) > 4*len(source) || !strings.Contains(got, "end") {
			t.Errorf("%s: %d bytes became %d", unit, len(source), len(got))
		}
	}
}
