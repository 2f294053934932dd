package pack

import "encoding/json"

// SealJSON writes a small value as JSON with a checksum.
func SealJSON(value any) ([]byte, error) {
	encoded, err := json.Marshal(value)
	return Seal(0, encoded), err
}

// UnsealJSON undoes [SealJSON].
func UnsealJSON(sealed []byte, value any) error {
	encoded, err := Unseal(0, sealed)
	if err != nil {
		return err
	}
	return json.Unmarshal(encoded, value)
}
