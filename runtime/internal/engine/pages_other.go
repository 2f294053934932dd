//go:build !linux

package engine

func privatePages([]byte) (offsets []int, known bool) { return nil, false }

func revertPages([]byte) {}
