package display

import "io"

// A Signer is the key that has signed a module.
type Signer struct {
	Key string `json:"key"`
	// Name is the user's own, for a key that they trust.
	Name    string `json:"name,omitempty"`
	Trusted bool   `json:"trusted"`
}

// String can follow "signed by". A nil Signer is that of an unsigned module.
func (s *Signer) String() string {
	switch {
	case s == nil:
		return "nobody"
	case s.Trusted:
		return line(s.Name) + " (" + s.Key + ")"
	}
	return s.Key + ", a key that you do not trust"
}

// Changes lists what an update asks for. None is cut, and none can pass for two.
func Changes(w io.Writer, changes []string) {
	for _, change := range changes {
		_, _ = io.WriteString(w, "  + "+line(change)+"\n")
	}
}
