package server

import (
	"encoding/json"
	"fmt"
	"path"
	"reflect"
	"strings"
	"time"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime/journal/view"
)

type object = map[string]any

// components are the named schemas of an OpenAPI document.
type components object

// of describes what encoding/json makes of a type. Structs become components.
func (c components) of(t reflect.Type) object {
	switch t {
	case reflect.TypeFor[time.Time]():
		return object{"type": "string", "format": "date-time"}
	case reflect.TypeFor[json.RawMessage]():
		return object{"nullable": true}
	case reflect.TypeFor[[]byte]():
		return object{"type": "string", "format": "byte", "nullable": true}
	case reflect.TypeFor[view.Body]():
		return object{"type": "object", "properties": object{"json": object{"nullable": true}, "base64": object{"type": "string", "format": "byte"}}}
	case reflect.TypeFor[abi.Limits]():
		return c.named(t, limitsSchema)
	}
	if t.Kind() != reflect.Pointer && t.Implements(reflect.TypeFor[json.Marshaler]()) {
		panic(fmt.Sprintf("%v writes its own JSON, and has no schema", t))
	}
	switch t.Kind() {
	case reflect.Pointer:
		return c.of(t.Elem())
	case reflect.String:
		return object{"type": "string"}
	case reflect.Bool:
		return object{"type": "boolean"}
	case reflect.Int, reflect.Int64:
		return object{"type": "integer", "format": "int64"}
	case reflect.Float64:
		return object{"type": "number"}
	case reflect.Slice:
		return object{"type": "array", "items": c.of(t.Elem()), "nullable": true}
	case reflect.Map:
		return object{"type": "object", "additionalProperties": c.of(t.Elem()), "nullable": true}
	case reflect.Struct:
		return c.named(t, func() object {
			schema := object{"type": "object", "properties": object{}}
			c.addFields(schema, t)
			return schema
		})
	}
	panic(fmt.Sprintf("%v has no schema", t))
}

// nameOf calls view.Run "ViewRun", and leaves this package and abi unsaid.
func nameOf(t reflect.Type) string {
	name := capitalised(t.Name())
	if from := capitalised(path.Base(t.PkgPath())); from != "Server" && from != "Abi" && from != name {
		return from + name
	}
	return name
}

func (c components) named(t reflect.Type, build func() object) object {
	name := nameOf(t)
	if _, known := c[name]; !known {
		c[name] = nil // for a type that holds itself
		c[name] = build()
	}
	return object{"$ref": "#/components/schemas/" + name}
}

func capitalised(name string) string { return strings.ToUpper(name[:1]) + name[1:] }

func (c components) addFields(schema object, t reflect.Type) {
	for field := range t.Fields() {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		switch {
		case field.Anonymous && name == "" && field.Type.Kind() == reflect.Pointer:
			c.addFields(schema, field.Type.Elem())
		case field.Anonymous && name == "":
			c.addFields(schema, field.Type)
		case !field.IsExported() || name == "-":
		case name == "":
			panic(fmt.Sprintf("%v.%s has no name in JSON", t, field.Name))
		default:
			schema["properties"].(object)[name] = c.of(field.Type)
			// A brief may have an input in place of its goal.
			if !strings.Contains(options, "omit") && t != reflect.TypeFor[abi.Brief]() {
				required, _ := schema["required"].([]string)
				schema["required"] = append(required, name)
			}
		}
	}
}

// limitsSchema learns the names from how limits that are all set are written.
func limitsSchema() object {
	var limits abi.Limits
	for _, field := range reflect.ValueOf(&limits).Elem().Fields() {
		if field.CanInt() {
			field.SetInt(1)
		} else {
			field.SetFloat(0.5)
		}
	}
	var properties object
	encoded, _ := json.Marshal(limits)
	_ = json.Unmarshal(encoded, &properties)
	for name, value := range properties {
		switch {
		case name == "memory":
			properties[name] = object{"oneOf": []object{{"type": "integer", "minimum": 0}, {"type": "string", "example": "64MiB"}}}
		case value == 1.0:
			properties[name] = object{"type": "integer", "format": "int64", "minimum": 0}
		case value == 0.5:
			properties[name] = object{"type": "number", "minimum": 0}
		default:
			properties[name] = object{"type": "string", "example": "30s"}
		}
	}
	return object{"type": "object", "properties": properties, "additionalProperties": false, "description": "A limit that is left out is not set, and 0 allows nothing."}
}
