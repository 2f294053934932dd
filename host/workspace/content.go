package workspace

import (
	"bytes"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/secret"
	"github.com/airlock/airlock/internal/textfile"
)

// redacted is what an agent is shown in place of a secret.
const redacted = "[redacted]"

var (
	errTurnsBinary = &refusal{code: abi.Unsupported, kind: "a text file that a NUL byte would turn binary, which hides changes from git diff"}
	errAddsSecret  = &refusal{code: abi.Denied, kind: "about to gain a secret, which may not be written to a file"}
	errLosesSecret = &refusal{
		code: abi.Denied, kind: "about to have a secret replaced by the text " + redacted,
		advice: "; use Edit on the text around it",
	}
)

// secrets has a redactor for each value, so that one secret cannot pass for another.
type secrets []*secret.Redactor

func newSecrets(values []string) (all secrets) {
	for _, value := range values {
		if redactor := secret.NewRedactor(value); redactor != nil {
			all = append(all, redactor)
		}
	}
	return all
}

// checkContent judges what a file is to hold. A new file has nothing before.
func (r *request) checkContent(before, after []byte) error {
	if turnsBinary(before, after) {
		return errTurnsBinary
	}
	if len(r.secrets) == 0 {
		return nil
	}
	was, is := searchable(before), searchable(after)
	placeholders := strings.Count(is, redacted) - strings.Count(was, redacted)
	for _, redactor := range r.secrets {
		if !r.meter.alive() {
			return r.meter.err
		}
		switch gained := strings.Count(redactor.Text(is), redacted) - strings.Count(redactor.Text(was), redacted) - placeholders; {
		case gained > 0:
			return errAddsSecret
		case gained < 0 && placeholders > 0:
			return errLosesSecret
		}
	}
	return nil
}

// searchable drops NUL, so that ASCII is found in UTF-16 too.
func searchable(content []byte) string { return strings.ReplaceAll(string(content), "\x00", "") }

func hasNUL(content []byte) bool { return bytes.IndexByte(content, 0) >= 0 }

func turnsBinary(before, after []byte) bool {
	if len(before) == 0 || !hasNUL(after) || hasNUL(before) {
		return false
	}
	// UTF-16 has no NUL until it gains its first Latin character.
	if bytes.HasPrefix(before, []byte("\xFF\xFE")) || bytes.HasPrefix(before, []byte("\xFE\xFF")) {
		return false
	}
	_, err := textfile.Decode(before)
	return err == nil || readsAsText(before)
}

// readsAsText reports whether a person could read content, in spite of stray bytes.
// NUL is not counted, or padding with it would hide any text.
func readsAsText(content []byte) bool {
	var text, other int
	for _, r := range string(content) {
		switch {
		case r == 0:
		case r == '\uFFFD', r < ' ' && (r < '\t' || r > '\r'):
			other++
		default:
			text++
		}
	}
	return text > 3*other || bytes.HasPrefix(content, []byte("#!"))
}
