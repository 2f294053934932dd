package api

import (
	"cmp"
	"fmt"
	"go/types"
	"strings"
)

// A listing has a line for each name. It leaves out what a release may change, such as the names of parameters.
type listing struct {
	lines []string
	// leaks are the lines with a type that must stay out of the API.
	leaks []string

	pkg   *types.Package
	leaky bool
}

func (l *listing) add(format string, args ...any) {
	folder := cmp.Or(strings.TrimPrefix(strings.TrimPrefix(l.pkg.Path(), modulePath), "/"), ".")
	line := folder + ": " + fmt.Sprintf(format, args...)
	if l.lines = append(l.lines, line); l.leaky {
		l.leaks, l.leaky = append(l.leaks, line), false
	}
}

func (l *listing) addPackage(pkg *types.Package) {
	l.pkg = pkg
	for _, name := range pkg.Scope().Names() {
		object := pkg.Scope().Lookup(name)
		if !object.Exported() {
			continue
		}
		switch object := object.(type) {
		case *types.Const:
			l.add("const %s %s = %s", name, l.text(object.Type()), object.Val().ExactString())
		case *types.Var:
			l.add("var %s %s", name, l.text(object.Type()))
		case *types.Func:
			l.add("func %s%s%s", name, l.typeParams(object.Signature().TypeParams()), l.signature(object))
		case *types.TypeName:
			if named, isNamed := object.Type().(*types.Named); isNamed {
				l.addType(name, named)
			} else {
				l.add("type %s = %s", name, l.text(types.Unalias(object.Type())))
			}
		}
	}
}

func (l *listing) addType(name string, named *types.Named) {
	declared := name + l.typeParams(named.TypeParams())
	switch shape := named.Underlying().(type) {
	case *types.Interface:
		// A further method changes this line, as it breaks every implementation.
		var methods []string
		for method := range shape.Methods() {
			methods = append(methods, method.Name())
			l.add("type %s, method %s%s", name, method.Name(), l.signature(method))
		}
		l.add("type %s interface { %s }", declared, strings.Join(methods, ", "))
		return
	case *types.Struct:
		l.add("type %s struct", declared)
		l.addFields(name, shape)
	default:
		l.add("type %s %s", declared, l.text(shape))
	}
	ofValue := types.NewMethodSet(named)
	for selection := range types.NewMethodSet(types.NewPointer(named)).Methods() {
		if method := selection.Obj().(*types.Func); !method.Exported() {
			continue
		} else if ofValue.Lookup(nil, method.Name()) != nil {
			l.add("type %s, method %s%s", name, method.Name(), l.signature(method))
		} else {
			l.add("type %s, pointer method %s%s", name, method.Name(), l.signature(method))
		}
	}
}

// addFields keeps their tags, which are the wire format.
func (l *listing) addFields(name string, shape *types.Struct) {
	for i := range shape.NumFields() {
		field, tag := shape.Field(i), ""
		if shape.Tag(i) != "" {
			tag = " `" + shape.Tag(i) + "`"
		}
		switch inner, isStruct := field.Type().Underlying().(*types.Struct); {
		case field.Exported() && field.Embedded():
			l.add("type %s, embedded %s%s", name, l.text(field.Type()), tag)
		case field.Exported():
			l.add("type %s, field %s %s%s", name, field.Name(), l.text(field.Type()), tag)
		case field.Embedded() && isStruct:
			l.addFields(name, inner)
		}
	}
}

func (l *listing) typeParams(list *types.TypeParamList) string {
	if list.Len() == 0 {
		return ""
	}
	var params []string
	for param := range list.TypeParams() {
		params = append(params, param.String()+" "+l.text(param.Constraint()))
	}
	return "[" + strings.Join(params, ", ") + "]"
}

func (l *listing) signature(f *types.Func) string {
	return strings.TrimPrefix(l.text(f.Type()), "func")
}

func (l *listing) text(t types.Type) string {
	return types.TypeString(withoutNames(t), func(other *types.Package) string {
		if other == l.pkg {
			return ""
		}
		l.leaky = l.leaky || isInternal(other.Path()) || strings.Contains(other.Path(), "wazero")
		return other.Name()
	})
}

func withoutNames(t types.Type) types.Type {
	unnamed := func(tuple *types.Tuple) *types.Tuple {
		var params []*types.Var
		for param := range tuple.Variables() {
			params = append(params, types.NewParam(0, nil, "", withoutNames(param.Type())))
		}
		return types.NewTuple(params...)
	}
	switch t := t.(type) {
	case *types.Signature:
		return types.NewSignatureType(nil, nil, nil, unnamed(t.Params()), unnamed(t.Results()), t.Variadic())
	case *types.Map:
		return types.NewMap(t.Key(), withoutNames(t.Elem()))
	}
	return t
}
