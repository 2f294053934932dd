//go:build !unix

package main

import "context"

func withMappedMemory(ctx context.Context) context.Context { return ctx }
