package workspace

import (
	"regexp"
	"slices"
	"strings"
)

// These lists are repeated in docs/tools.md.
var (
	secretNames = []string{
		".ssh", ".aws", ".azure", ".gnupg", ".kube", ".password-store",
		".envrc", ".netrc", "_netrc", ".npmrc", ".pypirc", ".pgpass", ".my.cnf", ".htpasswd",
		".git-credentials", ".dockercfg", ".s3cfg", ".vault-token",
	}
	secretSuffixes = []string{".env", ".pem", ".key", ".p8", ".p12", ".pfx", ".ppk", ".jks", ".keystore", ".kdbx", ".tfstate"}
	keyPrefixes    = []string{"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"}
	// secretsBelow holds, by folder, the names that are secret anywhere below it.
	secretsBelow = map[string][]string{
		".git":    {"config", "config.worktree", "credentials"},
		".docker": {"config.json"},
		".cargo":  {"credentials", "credentials.toml"},
		".config": {"gcloud", "gh"},
	}
	// templateWords end the names of .env files that hold no real values.
	templateWords = []string{"example", "sample", "template", "tmpl", "dist", "defaults"}
)

// privateKey matches the start of a key file, whatever its name.
var privateKey = regexp.MustCompile(`^\s*(-----BEGIN [A-Z0-9 ]*PRIVATE KEY|PuTTY-User-Key-File-)`)

// keyHeadBytes is how much of a file startsWithKey looks at.
const keyHeadBytes = 16 << 10

// startsWithKey is privateKey for raw bytes, in UTF-8 or UTF-16.
func startsWithKey(content []byte) bool {
	// What is dropped here is UTF-16's byte-order mark and the high halves of its characters.
	head := strings.TrimLeft(strings.ToValidUTF8(string(content[:min(len(content), keyHeadBytes)]), ""), "\uFEFF\x00 \t\r\n\f")
	return privateKey.MatchString(strings.ReplaceAll(head[:min(len(head), 256)], "\x00", ""))
}

// A mark is a name that makes a path protected, with the text in it that does so.
type mark struct{ name, text string }

// protection returns the outermost marks of a path, or nil if it is not protected.
func protection(p path) []mark {
	var holders []mark
	for _, name := range p {
		folded := foldCase(name)
		if text := secretText(folded); text != "" {
			return []mark{{name, text}}
		}
		for _, holder := range holders {
			if slices.Contains(secretsBelow[holder.text], folded) {
				return []mark{holder, {name, folded}}
			}
		}
		if secretsBelow[folded] != nil {
			holders = append(holders, mark{name, folded})
		}
	}
	return nil
}

func secretText(name string) string {
	if slices.Contains(secretNames, name) {
		return name
	}
	if strings.HasPrefix(name, ".env.") && !slices.Contains(templateWords, name[strings.LastIndexByte(name, '.')+1:]) {
		return ".env"
	}
	for _, suffix := range secretSuffixes {
		if stem, ok := strings.CutSuffix(name, suffix); ok && (suffix != ".env" || !slices.Contains(templateWords, strings.TrimPrefix(stem, "."))) {
			return suffix
		}
	}
	for _, prefix := range keyPrefixes {
		if strings.HasPrefix(name, prefix) && !strings.HasSuffix(name, ".pub") {
			return prefix
		}
	}
	return ""
}

// foldCase goes by way of upper case, where ſ becomes S.
func foldCase(name string) string { return strings.ToLower(strings.ToUpper(name)) }
