package server

import (
	"net/http"
	"reflect"
	"regexp"
	"strconv"
	"strings"
)

var pathParameter = regexp.MustCompile(`\{(\w+)(?:\.\.\.)?\}`)

// parameters describes each name that a route's path, query or headers can have.
var parameters = map[string]struct{ kind, about string }{
	"id":            {"string", "A run's id."},
	"name":          {"string", "The name of an agent."},
	"artifact":      {"string", "The name of an artifact."},
	"approval":      {"string", "An approval's id, as the run lists it."},
	"proposal":      {"string", "A proposal's id."},
	"path":          {"string", "An agent's place in the tree, such as 0.2."},
	"n":             {"integer", "A frame's number, from 0."},
	"record":        {"integer", "An index into the agent's records. The default is the last."},
	"task":          {"string", "Only what belongs to this task."},
	"run":           {"string", "Only what this run can see."},
	"below":         {"string", "The last run of the page before."},
	"limit":         {"integer", "The most runs to list, up to 500. The default is 50."},
	"wait":          {"string", "How long to wait for the run to end or to ask, such as 30s. At most 5m."},
	idempotencyKey:  {"string", "A key of your own. The same key and body give the same run."},
	"Last-Event-ID": {"integer", "The id of the last event that you have."},
}

// openAPI describes the routes from their own table and types.
func openAPI(routes []route) object {
	schemas, paths := components{}, map[string]object{}
	for _, r := range routes {
		path := pathParameter.ReplaceAllString(r.path, "{$1}")
		if paths[path] == nil {
			paths[path] = object{}
		}
		paths[path][strings.ToLower(r.method)] = r.operation(schemas)
	}
	return object{
		"openapi": "3.0.3",
		"info": object{
			"title": "Airlock", "version": "1",
			"description": "Runs sandboxed, budgeted agents. A request with an unknown field is refused. Replies may gain fields.",
		},
		"paths":      paths,
		"security":   []object{{"token": []string{}}},
		"components": object{"schemas": schemas, "securitySchemes": object{"token": object{"type": "http", "scheme": "bearer"}}},
	}
}

func (r route) operation(schemas components) object {
	listed := []object{}
	add := func(in string, names ...string) {
		for _, name := range names {
			known := parameters[name]
			listed = append(listed, object{"name": name, "in": in, "required": in == "path", "description": known.about, "schema": object{"type": known.kind}})
		}
	}
	for _, match := range pathParameter.FindAllStringSubmatch(r.path, -1) {
		add("path", match[1])
	}
	add("query", r.query...)
	add("header", r.headers...)

	success := object{"description": http.StatusText(r.status)}
	if r.gives.media != "" {
		success["content"] = r.gives.content(schemas)
	}
	operation := object{"operationId": r.name, "summary": r.summary, "parameters": listed, "responses": object{
		strconv.Itoa(r.status): success,
		"default": object{
			"description": "A refusal or a fault.",
			"headers":     object{"Retry-After": object{"description": "With 429 and 503, the seconds to wait.", "schema": object{"type": "integer"}}},
			"content":     payload{jsonMedia, reflect.TypeFor[errorReply]()}.content(schemas),
		},
	}}
	if r.takes.media != "" {
		content := r.takes.content(schemas)
		required := r.takes.shape == nil || schemas[nameOf(r.takes.shape)].(object)["required"] != nil
		operation["requestBody"] = object{"required": required, "content": content}
	}
	if r.public() {
		operation["security"] = []object{}
	}
	return operation
}

func (p payload) content(schemas components) object {
	switch {
	case p.shape == nil:
		return object{p.media: object{"schema": object{"type": "string", "format": "binary"}}}
	case p.media != jsonMedia:
		return object{p.media: object{"schema": object{"type": "string"}, "x-data": schemas.of(p.shape)}}
	case p.shape == reflect.TypeFor[object]():
		return object{p.media: object{"schema": object{"type": "object"}}}
	}
	return object{p.media: object{"schema": schemas.of(p.shape)}}
}
