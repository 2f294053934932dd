package abi

// A Denial is something that an agent tried, and that its grants did not allow.
type Denial struct {
	Tool    string `json:"tool"`
	Message string `json:"message"`
	// Grant is a grant that would have allowed it, where that is known.
	Grant string `json:"grant,omitempty"`
}
