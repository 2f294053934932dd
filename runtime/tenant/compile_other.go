//go:build !linux

package tenant

func limitMemory(int64) error { return nil }
