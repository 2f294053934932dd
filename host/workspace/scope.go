package workspace

import (
	"fmt"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
)

// grant compiles one pattern of the scope. One that is not valid covers nothing.
func (r *request) grant(glob string) pattern {
	compiled, known := r.grants[glob]
	if known || !r.meter.add(1) {
		return compiled
	}
	compiled, err := r.compile(nil, glob)
	if err != nil {
		r.badGrant = err
	}
	compiled = compiled.withContents()
	r.grants[glob] = compiled
	return compiled
}

// granted reports whether every party's grant has the relation to name.
func (r *request) granted(related relation, name path) bool {
	return r.scope.Allows(func(glob string) bool {
		return r.meter.add(1) && r.grant(glob).has(related, &r.meter, name)
	})
}

// grantedAt is granted for a path both as it was named and as it really is.
func (r *request) grantedAt(related relation, at location) bool {
	return r.granted(related, at.named) && (slices.Equal(at.named, at.real) || r.granted(related, at.real))
}

func (r *request) outsideGrant(name path) error {
	refused := &refusal{code: abi.Denied, kind: "outside what " + r.tool + " is granted", grant: r.grantOf(name)}
	if r.badGrant != nil {
		refused.advice = fmt.Sprintf("; one granted pattern covers nothing, because %s", r.badGrant)
	}
	return refused
}

// checkProtection refuses a path that holds secrets, unless the operator spelled it out.
func (r *request) checkProtection(related relation, names ...path) error {
	for _, name := range names {
		if marks := r.secretMarks(name); marks != nil && !r.spelledOut(related, name, marks) {
			return r.protected(name)
		}
	}
	return nil
}

// secretMarks is protection, with what only the disk can tell.
func (r *request) secretMarks(name path) []mark {
	if marks := protection(name); marks != nil {
		return marks
	}
	for _, a := range r.linkedAliases() {
		if a.secret && name.liesIn(a.target) {
			return []mark{alias{target: name[:len(a.target)]}.mark()}
		}
	}
	return r.repositorySecrets(name)
}

// mayHaveKey judges a file that holds a private key and has passed checkProtection.
func (r *request) mayHaveKey(name path) bool {
	base := name[len(name)-1]
	return protection(name) != nil || r.spelledOut(matches, name, []mark{{base, foldCase(base)}})
}

func (r *request) protected(name path) error {
	return r.needsNaming(name, "protected, as it may hold secrets")
}

func (r *request) needsNaming(name path, kind string) error {
	grant := r.grantOf(name)
	return &refusal{code: abi.Denied, kind: kind, advice: "; the operator can allow it with the grant " + grant, grant: grant}
}

// grantOf returns the narrowest grant that covers name.
func (r *request) grantOf(name path) string { return r.tool + "(" + escapeGlob(name.String()) + ")" }

// spelledOut reports whether one of the operator's patterns both has the
// relation to name and writes out each of its marks.
func (r *request) spelledOut(related relation, name path, marks []mark) bool {
	return r.scope.Names(func(glob string) bool {
		return slices.ContainsFunc(r.grant(glob), func(a alternative) bool {
			omitted := func(m mark) bool { return !a.spells(&r.meter, m) }
			return related(a, &r.meter, name) && !slices.ContainsFunc(marks, omitted)
		})
	})
}

func (a alternative) spells(m *meter, wanted mark) bool {
	return slices.ContainsFunc(a, func(s segment) bool {
		return s.accepts(m, wanted.name) && (!s.wild || strings.Contains(foldCase(s.text), wanted.text))
	})
}
