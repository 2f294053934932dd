package markdown

import (
	"slices"
	"strings"
)

// A key is the meaning of a name in the front matter, in its proper spelling.
type key string

const (
	keyName         key = "name"
	keyDescription  key = "description"
	keyVersion      key = "version"
	keyModel        key = "model"
	keyTools        key = "tools"
	keyDisallowed   key = "disallowedTools"
	keyPassOn       key = "passOn"
	keyMaxTurns     key = "maxTurns"
	keyLimits       key = "limits"
	keyInputSchema  key = "inputSchema"
	keyOutputSchema key = "outputSchema"
	keyColor        key = "color"

	// These would run commands or widen access on the host.
	keyHooks          key = "hooks"
	keyMCPServers     key = "mcpServers"
	keyPermissionMode key = "permissionMode"

	// keyUnclear is about tools, one way or the other.
	keyUnclear key = "?"
	keyUnknown key = ""
)

var keys = []key{
	keyName, keyDescription, keyVersion, keyModel, keyTools, keyDisallowed, keyPassOn, keyMaxTurns, keyLimits,
	keyInputSchema, keyOutputSchema, keyColor, keyHooks, keyMCPServers, keyPermissionMode,
}

func (k key) restricts() bool {
	return k == keyTools || k == keyDisallowed || k == keyPassOn || k == keyMaxTurns || k == keyLimits || k == keyUnclear
}

// mayRepeat is true where every further line can only narrow, or has no effect.
func (k key) mayRepeat() bool { return k == keyTools || k == keyDisallowed || k == keyUnknown }

var separators = strings.NewReplacer("-", "", "_", "", " ", "")

func fold(name string) string {
	return separators.Replace(strings.ToLower(name))
}

var (
	refusingWords = []string{"disal", "disab", "dissal", "deny", "denied", "block", "exclu", "forbid", "prohib", "ban", "not", "unal"}
	allowingWords = []string{"allow", "allowed", "allowlist", "available", "permitted", "enabled"}
)

// classify reads a misspelt restriction as the restriction that it is nearest to.
func classify(name string) key {
	folded := fold(name)
	for _, k := range keys {
		if folded == fold(string(k)) {
			return k
		}
	}
	contains := func(word string) bool { return strings.Contains(folded, word) }
	words := len(strings.Fields(name))
	aboutTools := words <= 2 && (strings.HasSuffix(folded, "tools") || words == 1 && contains("tool"))
	switch {
	case near(folded, "allowedtools", 1):
		return keyTools
	case aboutTools && slices.ContainsFunc(refusingWords, contains), near(folded, "disallowedtools", 2), folded == "deny", folded == "disallowed":
		return keyDisallowed
	case near(folded, "tools", 1), near(folded, "allowedtools", 2), slices.Contains(allowingWords, strings.ReplaceAll(folded, "tools", "")):
		return keyTools
	case aboutTools:
		return keyUnclear
	case near(folded, "passon", 1):
		return keyPassOn
	case near(folded, "maxturns", 1):
		return keyMaxTurns
	case near(folded, "limits", 1):
		return keyLimits
	}
	return keyUnknown
}

// near reports whether so many slips of one letter, or swaps of two, turn a into b.
func near(a, b string, slips int) bool {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" || slips == 0 {
		return len(a)+len(b) <= slips
	}
	swapped := len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0]
	return near(a[1:], b, slips-1) || near(a, b[1:], slips-1) || near(a[1:], b[1:], slips-1) || swapped && near(a[2:], b[2:], slips-1)
}
