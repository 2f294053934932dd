//go:build !unix

package main

import "syscall"

var outOfCtrlC *syscall.SysProcAttr
