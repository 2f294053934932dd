//go:build !unix

package engine

// checkPrivate relies on the folder inheriting the access list of the user's profile.
func checkPrivate(string) error { return nil }
