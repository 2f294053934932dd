package display

import (
	"io"
	"regexp"
	"strings"
)

// markup is whatever could start a link, an image, a tag or a mention, or end a line's plainness.
var markup = regexp.MustCompile("[\\\\`*_\\[\\]<>#|!&~$@]|://|(?i:www\\.|gh-)|^[-+=]")

// plain makes a line that Markdown shows as it is. In a comment on a pull
// request, an image would be fetched, and could carry data out.
func plain(text string) string {
	return markup.ReplaceAllStringFunc(line(text), func(found string) string {
		switch {
		case found == "@":
			return "@\u2060"
		case len(found) > 1:
			return found[:1] + "\u2060" + found[1:]
		}
		return `\` + found
	})
}

// Markdown writes an outcome for a page. The markup is all Airlock's own.
func Markdown(w io.Writer, o Outcome) error {
	parts := []string{"## " + plain(o.Agent) + ": " + plain(string(o.Status))}
	var lines []string
	for text := range strings.Lines(o.Conclusion) {
		lines = append(lines, strings.TrimRight("> "+plain(text), " "))
	}
	// Two spaces keep the conclusion's line breaks.
	parts = append(parts, strings.Join(lines, "  \n"))
	if output := o.bareOutput(); output != "" {
		parts = append(parts, fence("json", output))
	}
	for _, section := range o.sections() {
		if len(section.items) > 0 {
			var items []string
			for _, item := range section.items {
				items = append(items, "- "+plain(item))
			}
			parts = append(parts, "### "+section.title, strings.Join(items, "\n"))
		}
	}
	if len(o.Patch) > 0 {
		parts = append(parts, fence("diff", string(o.Patch)))
	}
	for _, note := range o.closingNotes() {
		parts = append(parts, "**"+plain(note)+"**")
	}
	_, err := io.WriteString(w, paragraphs(parts...))
	return err
}

var backticks = regexp.MustCompile("`+")

func fence(language, text string) string {
	marks := "```"
	for _, run := range backticks.FindAllString(text, -1) {
		if len(run) >= len(marks) {
			marks = run + "`"
		}
	}
	return marks + language + "\n" + strings.TrimSuffix(Clean(text), "\n") + "\n" + marks
}
