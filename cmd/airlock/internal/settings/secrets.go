package settings

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
)

var (
	variable   = regexp.MustCompile(`\$\{\w+\}`)
	secretName = regexp.MustCompile(`(?i)key|token|secret|passw|credential|auth|cookie`)
)

// Secrets collects the values that no guest may see.
type Secrets []string

// Note adds a variable's or a header's value, if its name says that it is a secret.
func (s *Secrets) Note(name, value string) {
	if value != "" && secretName.MatchString(name) {
		*s = append(*s, value)
	}
}

// Expand replaces each ${VARIABLE} in the value of a name.
func (s *Secrets) Expand(name, value string) (_ string, err error) {
	expanded := variable.ReplaceAllStringFunc(value, func(reference string) string {
		from := reference[2 : len(reference)-1]
		content := os.Getenv(from)
		if content == "" {
			err = fmt.Errorf("the variable %s is not set", from)
		}
		s.Note(name+from, content)
		return content
	})
	s.Note(name, expanded)
	return expanded, err
}

// ExpandAll is Expand for a table.
func (s *Secrets) ExpandAll(values map[string]string) (expanded map[string]string, err error) {
	expanded = map[string]string{}
	for name, value := range values {
		// One unset variable must not leave the other secrets unknown.
		var unset error
		expanded[name], unset = s.Expand(name, value)
		err = cmp.Or(err, unset)
	}
	return expanded, err
}
