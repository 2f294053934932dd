package loop

import (
	"errors"
	"fmt"
	"strings"

	"github.com/airlock/airlock/abi"
)

// These read like artifacts of a step. No artifact can have such a name.
const (
	logPart    = "#log"
	resultPart = "#result"
)

func (l *loop) readArtifact(call abi.ToolCall, room int) (string, error) {
	var args struct {
		Name   string
		Offset int64
	}
	if err := argumentsOf(call, &args); err != nil {
		return "", err
	}
	if l.toolbox.attachment(args.Name) != nil {
		return l.readAttachment(call, room)
	}
	handle, name, err := l.locate(args.Name)
	if err != nil {
		return "", err
	}
	const noteBytes = 100
	offset, size := max(args.Offset, 0), int64(room-noteBytes)
	var part abi.Page
	switch {
	case handle > 0 && name == logPart:
		return l.readLog(handle, offset, size)
	case handle > 0 && name == resultPart:
		step, _, _ := l.team.reference(args.Name)
		part = pageOf(describeStep(step), offset, size)
	default:
		part, err = l.run.Read(handle, name, offset, size)
	}
	return part.Text + footer(part.Next, fmt.Sprintf("%d bytes", part.Bytes)), err
}

// locate reads NAME as one of the agent's own artifacts, and ID/NAME as a step's.
func (l *loop) locate(reference string) (handle int, name string, err error) {
	step, name, found := l.team.reference(reference)
	if strings.Contains(reference, "/") && (!found || step.Result.Handle == 0) {
		return 0, "", fmt.Errorf("%q names no step that has given a result", clip(reference, 200))
	}
	return step.Result.Handle, name, nil
}

func pageOf(text string, offset, size int64) abi.Page {
	start := runeStart(text, int(min(offset, int64(len(text)))))
	end := runeStart(text, min(start+int(size), len(text)))
	part := abi.Page{Text: text[start:end], Bytes: int64(len(text))}
	if end < len(text) {
		part.Next = int64(end)
	}
	return part
}

func footer(next int64, total string) string {
	if next == 0 {
		return "\n[That is the end.]"
	}
	return fmt.Sprintf("\n[It has %s. Go on at offset %d.]", total, next)
}

func (l *loop) readLog(handle int, offset, size int64) (string, error) {
	// Numbers and line breaks need room too.
	log, err := l.run.ReadLog(handle, offset, size*3/4)
	var p page
	for i, entry := range log.Entries {
		p.addf("%d. %s\n", log.First+int64(i), strings.TrimSpace(fmt.Sprintf("%s %s\n%s", entry.Status, entry.Step, entry.Detail)))
	}
	return p.text() + footer(log.Next, fmt.Sprintf("%d entries", log.Total)), err
}

func (l *loop) saveArtifact(call abi.ToolCall, _ int) (string, error) {
	var args struct {
		Name, Text string
		Append     bool
	}
	if err := argumentsOf(call, &args); err != nil {
		return "", err
	}
	name := args.Name
	var err error
	switch {
	case args.Text != "" && args.Append:
		err = l.run.Append(name, args.Text)
	case args.Text != "":
		err = l.run.Save(name, args.Text)
	case !strings.Contains(name, "/"):
		err = errors.New("text is empty")
	default:
		var handle int
		if handle, name, err = l.locate(name); err == nil {
			err = l.run.Adopt(handle, name)
		}
	}
	if err != nil {
		return "", err
	}
	l.saved[name] = true
	return fmt.Sprintf("Saved as %q. Your result will list it.", name), nil
}
