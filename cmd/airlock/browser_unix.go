//go:build unix

package main

import "syscall"

// outOfCtrlC keeps the Ctrl-C that ends the viewer from closing a browser that it started.
var outOfCtrlC = &syscall.SysProcAttr{Setpgid: true}
