// This agent reads a folder's files in one conversation, to answer a question.
// When its tokens run low, it leaves a hand-off sheet.
package main

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/guests/sdk"
)

const (
	instructions = "Answer the question with sentences copied from the text before it, or with NONE."
	replyTokens  = 300
)

type input struct {
	// History, if it is given, is shown to the model in place of the sheet.
	History []abi.Message
}

func init() { sdk.Handle(survey) }
func main() {}

func survey(run *sdk.Run, in input) (result abi.Result, err error) {
	sheet, history := run.Brief.Handoff, []abi.Message{{Role: abi.RoleSystem, Content: instructions}}
	switch {
	case sheet == nil:
		if sheet, err = plan(run); err != nil {
			return result, err
		}
	case in.History != nil:
		history = in.History
	default:
		text, _ := abi.Encode(sheet)
		history[0].Content += "\nYou take over from an agent that left this sheet:\n" + string(text)
	}
	for ; len(sheet.ToDo) > 0; sheet.ToDo = sheet.ToDo[1:] {
		path := sheet.ToDo[0]
		text, err := read(run, path)
		if err != nil {
			sheet.Problems = append(sheet.Problems, path+": "+err.Error())
			continue
		}
		answer, err := converse(run, &history, text)
		if errors.Is(err, errLow) {
			return abi.Result{Conclusion: "Handed off.", Truncated: true, Handoff: sheet}, nil
		} else if err != nil {
			return result, err
		}
		if sheet.Files = append(sheet.Files, path); answer != "NONE" {
			sheet.Done = append(sheet.Done, answer)
		}
	}
	result.Conclusion, err = converse(run, &history, strings.Join(sheet.Done, "\n\n"))
	result.Handoff, result.Uncertainties = sheet, sheet.Problems
	if errors.Is(err, errLow) {
		result.Conclusion, result.Truncated, err = "Handed off.", true, nil
	}
	return result, err
}

func plan(run *sdk.Run) (*abi.Handoff, error) {
	listing, err := run.Tool("Glob", map[string]string{"pattern": "*.{md,txt}"})
	if err != nil {
		return nil, err
	}
	var found struct{ Files []struct{ Path string } }
	if err := json.Unmarshal(listing.Data, &found); err != nil || listing.Truncated {
		return nil, errors.Join(err, errors.New("the files cannot be listed in one page"))
	}
	sheet := &abi.Handoff{Goal: run.Brief.Goal, Decisions: []abi.Decision{{
		What: "Read every file in order of name, and choose among the candidates at the end.",
		Why:  "A later file may hold a better answer.",
	}}}
	for _, file := range found.Files {
		sheet.ToDo = append(sheet.ToDo, file.Path)
	}
	slices.Sort(sheet.ToDo)
	return sheet, nil
}

func read(run *sdk.Run, path string) (text string, _ error) {
	for args := any(map[string]string{"file_path": path}); ; {
		reply, err := run.Tool("Read", args)
		var page struct{ Text string }
		if err == nil {
			err = json.Unmarshal(reply.Data, &page)
		}
		if text, args = text+page.Text, reply.Next; err != nil || !reply.Truncated {
			return text, err
		}
	}
}

var errLow = errors.New("the tokens run low")

func converse(run *sdk.Run, history *[]abi.Message, text string) (string, error) {
	chat := abi.Chat{MaxTokens: replyTokens, Messages: append(*history, abi.Message{Role: abi.RoleUser, Content: text + "\n\nQuestion: " + run.Brief.Goal})}
	tokens, err := run.Count(chat)
	left, budgetErr := run.Budget()
	if err := errors.Join(err, budgetErr); err != nil {
		return "", err
	}
	if tokens+replyTokens > min(left.Tokens, left.Window) {
		return "", errLow
	}
	reply, err := run.Chat(chat)
	*history = slices.Concat(chat.Messages, []abi.Message{reply.Message})
	return reply.Message.Content, err
}
