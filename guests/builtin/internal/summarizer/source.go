package summarizer

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/builtin/internal/text"
	"github.com/airlock/airlock/guests/sdk"
)

// A source hands out a text from its front, and holds little more than a part of a file or artifact.
type source struct {
	name string
	text string
	// fetch returns the next page. It is nil after the last.
	fetch func() (page string, more bool, err error)
	// problem is why the source was not read to its end.
	problem string
}

func sourcesOf(run *sdk.Run, files []string) (sources []*source) {
	resources := slices.Clone(run.Brief.Resources)
	for _, path := range files {
		resources = append(resources, abi.Resource{Name: path})
	}
	mayRead := slices.ContainsFunc(run.Tools, func(tool abi.ToolDef) bool { return tool.Name == "Read" })
	for _, resource := range resources {
		src := &source{name: resource.Name, text: cleaned(resource.Content)}
		switch {
		case resource.Content != "":
		case resource.Artifact:
			src.fetch = artifactPages(run, resource.Name)
		case mayRead:
			src.fetch = filePages(run, resource.Name)
		default:
			src.problem = "the brief carries no text for it, and Read is not granted"
		}
		sources = append(sources, src)
	}
	return sources
}

var cleaned = strings.NewReplacer("\uFEFF", "", "\r\n", "\n", "\r", "\n").Replace

func artifactPages(run *sdk.Run, name string) func() (string, bool, error) {
	var offset int64
	return func() (string, bool, error) {
		page, err := run.Read(0, name, offset, 0)
		offset = page.Next
		return cleaned(page.Text), offset > 0, err
	}
}

func filePages(run *sdk.Run, path string) func() (string, bool, error) {
	var args any = map[string]string{"file_path": path}
	return func() (string, bool, error) {
		reply, err := run.Tool("Read", args)
		var page struct{ Text string }
		if err == nil {
			err = json.Unmarshal(reply.Data, &page)
		}
		args = reply.Next
		return page.Text, reply.Next != nil, err
	}
}

// front returns up to so many bytes, and nothing at the end of the source.
func (s *source) front(bytes int) (string, error) {
	for len(s.text) <= bytes && s.fetch != nil {
		page, more, err := s.fetch()
		if refusal, _ := errors.AsType[*abi.Error](err); refusal != nil {
			s.problem = refusal.Error()
		} else if err != nil {
			return "", err
		}
		if s.text += page; !more {
			s.fetch = nil
		}
	}
	if len(s.text) <= bytes {
		return s.text, nil
	}
	return s.text[:naturalEnd(s.text, bytes)], nil
}

// naturalEnd ends a part at a paragraph, sentence, line or word in its second half.
func naturalEnd(whole string, bytes int) int {
	for _, marks := range [][]string{{"\n\n"}, {".\n", "。\n"}, {". ", "? ", "! ", "。", "！", "？"}, {"\n"}, {" ", "，"}} {
		end := 0
		for _, mark := range marks {
			if at := strings.LastIndex(whole[bytes/2:bytes], mark); at >= 0 {
				end = max(end, bytes/2+at+len(mark))
			}
		}
		if end > 0 {
			return end
		}
	}
	return text.RuneStart(whole, bytes)
}
