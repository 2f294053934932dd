package sdktest

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"unicode/utf8"

	"github.com/airlock/airlock/abi"
)

const defaultPageBytes = 16 << 10

func (s *session) artifact(handle int, name string) (string, error) {
	if text, found := s.Artifacts[name]; found && handle == 0 {
		return text, nil
	}
	if c, err := s.child(handle); err == nil {
		for _, artifact := range c.result.Artifacts {
			if artifact.Name == name {
				return artifact.Content, nil
			}
		}
	}
	return "", abi.Errorf(abi.NotFound, "there is no artifact %q", name)
}

func (s *session) save(request *abi.Request) (saved abi.Artifact, err error) {
	text := request.Text
	if request.Append {
		text = s.Artifacts[request.Name] + text
	}
	if request.Handle > 0 {
		if text, err = s.artifact(request.Handle, request.Name); err != nil {
			return saved, err
		}
	}
	if s.Artifacts == nil {
		s.Artifacts = map[string]string{}
	}
	s.Artifacts[request.Name] = text
	return abi.Artifact{Name: request.Name, Bytes: int64(len(text))}, nil
}

func (s *session) read(request *abi.Request) (abi.Page, error) {
	text, err := s.artifact(request.Handle, request.Name)
	size := int64(len(text))
	start := min(request.Offset, size)
	end := start + min(cmp.Or(request.MaxBytes, defaultPageBytes), size-start)
	for end < size && !utf8.RuneStart(text[end]) {
		end++
	}
	page := abi.Page{Text: text[start:end], Bytes: size}
	if end < size {
		page.Next = end
	}
	return page, err
}

func (s *session) readLog(request *abi.Request) (abi.LogPage, error) {
	c, err := s.child(request.Handle)
	if err != nil {
		return abi.LogPage{}, err
	}
	log := s.Logs[c.task.Agent]
	page := abi.LogPage{First: min(request.Offset, int64(len(log))), Total: int64(len(log))}
	room := cmp.Or(request.MaxBytes, defaultPageBytes)
	for i, entry := range log[page.First:] {
		if room -= int64(len(entry.Step) + len(entry.Status) + len(entry.Detail)); room < 0 && i > 0 {
			page.Next = page.First + int64(i)
			break
		}
		page.Entries = append(page.Entries, entry)
	}
	return page, nil
}

func (s *session) pin(resources []abi.Resource) (pinned []abi.Resource, err error) {
	for _, resource := range resources {
		text, found := s.Files[resource.Name]
		switch {
		case resource.Content != "":
			text = resource.Content
		case resource.Artifact:
			if text, err = s.artifact(resource.Handle, resource.Name); err != nil {
				return nil, err
			}
		case !found:
			return nil, abi.Errorf(abi.NotFound, "there is no file %q", resource.Name)
		}
		resource.Version = cmp.Or(resource.Version, fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(text))))
		pinned = append(pinned, resource)
	}
	return pinned, nil
}
