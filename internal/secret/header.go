package secret

import (
	"encoding/base64"
	"strings"
)

// InHeader lists the secrets in the value of an HTTP header, for [NewRedactor].
// A server that is sent "Bearer abc" is likely to echo only "abc".
func InHeader(value string) []string {
	secrets := []string{value}
	scheme, token, found := strings.Cut(strings.TrimSpace(value), " ")
	if !found {
		return secrets
	}
	secrets = append(secrets, token)
	if login, err := base64.StdEncoding.DecodeString(strings.TrimSpace(token)); err == nil && strings.EqualFold(scheme, "Basic") {
		user, password, _ := strings.Cut(string(login), ":")
		if password == "" {
			password = user // Some services take a key as the user's name.
		}
		secrets = append(secrets, string(login), password)
	}
	return secrets
}
