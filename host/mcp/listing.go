package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/airlock/airlock/abi"
)

// An offer is a tool as the server describes it.
type offer struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema"`
}

func (s *Server) listTools(ctx context.Context) error {
	if can := s.session.InitializeResult().Capabilities; can == nil || can.Tools == nil {
		s.warnings = append(s.warnings, fmt.Sprintf("the MCP server %s offers no tools", s.name))
		return nil
	}
	var offers []offer
	cursor, size := "", 0
	for range maxTools + 1 {
		params := &sdk.ListToolsParams{Cursor: cursor}
		result, err := s.request(ctx, func(ctx context.Context) error {
			_, err := s.session.ListTools(ctx, params)
			return err
		})
		if err != nil {
			return err
		}
		if size += len(result); size > s.options.MaxMessageSize {
			return fmt.Errorf("its list of tools is over the limit of %d bytes", s.options.MaxMessageSize)
		}
		var page struct {
			Tools      []offer `json:"tools"`
			NextCursor string  `json:"nextCursor"`
		}
		if err := json.Unmarshal(result, &page); err != nil {
			return fmt.Errorf("its list of tools is not valid: %w", err)
		}
		if offers = append(offers, page.Tools...); len(offers) > maxTools {
			return fmt.Errorf("it has more than %d tools", maxTools)
		}
		if cursor = page.NextCursor; cursor == "" {
			s.adopt(offers)
			return nil
		}
	}
	return errors.New("its list of tools does not end")
}

// adopt makes a tool of each offer that is fit for one.
func (s *Server) adopt(offers []offer) {
	prefix := "mcp__" + s.name + "__"
	names := make([]string, len(offers))
	for i, o := range offers {
		names[i] = s.redactor.Text(o.Name)
	}
	local, taken := localNames(prefix, names), map[string]bool{}
	for i, o := range offers {
		warn := func(what string) {
			s.warnings = append(s.warnings, fmt.Sprintf("the tool %.80q of the MCP server %s %s", names[i], s.name, what))
		}
		name := local[names[i]]
		schema, err := objectSchema(s.redactor.JSON(o.InputSchema))
		switch {
		case o.Name == "" || taken[name]:
			warn("is left out: its name is empty or taken")
			continue
		case err != nil:
			warn("is left out: " + err.Error())
			continue
		case name != prefix+o.Name:
			warn("is named " + name)
		}
		description, shortened := cut(s.redactor.Text(o.Description), maxDescriptionBytes)
		if shortened {
			warn(fmt.Sprintf("has its description cut to %d bytes", maxDescriptionBytes))
		}
		taken[name] = true
		s.tools = append(s.tools, &tool{s, o.Name, abi.ToolDef{Name: name, Description: description, Parameters: schema}})
	}
}

// objectSchema spells out the type and properties, which model servers insist on.
func objectSchema(schema json.RawMessage) (json.RawMessage, error) {
	if len(schema) > maxSchemaBytes {
		return nil, fmt.Errorf("its schema is over the limit of %d bytes", maxSchemaBytes)
	}
	var fields map[string]json.RawMessage
	if len(schema) > 0 && json.Unmarshal(schema, &fields) != nil || fields["type"] != nil && string(fields["type"]) != `"object"` {
		return nil, errors.New("its schema does not describe an object")
	}
	if fields == nil {
		fields = map[string]json.RawMessage{}
	}
	fields["type"] = json.RawMessage(`"object"`)
	if fields["properties"] == nil {
		fields["properties"] = json.RawMessage("{}")
	}
	return json.Marshal(fields)
}
