package sandbox

import (
	"encoding/binary"
	"fmt"
	"runtime"

	"golang.org/x/sys/unix"
)

// auditArch lists little-endian processors on which each socket call has its own number.
var auditArch = map[string]uint32{
	"amd64": unix.AUDIT_ARCH_X86_64, "arm64": unix.AUDIT_ARCH_AARCH64, "riscv64": unix.AUDIT_ARCH_RISCV64,
}

// refusedCalls fail with an error that programs are used to working around.
var refusedCalls = []struct {
	number uint32
	errno  unix.Errno
}{
	// No namespace parts the sandbox from the user's keyrings.
	{unix.SYS_KEYCTL, unix.ENOSYS}, {unix.SYS_ADD_KEY, unix.ENOSYS}, {unix.SYS_REQUEST_KEY, unix.ENOSYS},
	// io_uring opens sockets where the filter cannot see.
	{unix.SYS_IO_URING_SETUP, unix.ENOSYS},
	// fallocate fills a disk faster than the watchdog looks.
	{unix.SYS_FALLOCATE, unix.EOPNOTSUPP},
	// These reach much of the kernel, and no build needs them.
	{unix.SYS_BPF, unix.EPERM}, {unix.SYS_PERF_EVENT_OPEN, unix.EPERM},
	{unix.SYS_USERFAULTFD, unix.EPERM}, {unix.SYS_SYSLOG, unix.EPERM},
}

// Offsets in the kernel's seccomp_data.
const (
	callNumber     = 0
	callArch       = 4
	firstArgument  = 16
	secondArgument = 24
)

type filter []unix.SockFilter

func (f *filter) op(code uint16, k uint32) { *f = append(*f, unix.SockFilter{Code: code, K: k}) }

func (f *filter) load(offset uint32) { f.op(unix.BPF_LD|unix.BPF_W|unix.BPF_ABS, offset) }

func (f *filter) allow() { f.op(unix.BPF_RET|unix.BPF_K, unix.SECCOMP_RET_ALLOW) }

func (f *filter) fail(errno unix.Errno) {
	f.op(unix.BPF_RET|unix.BPF_K, unix.SECCOMP_RET_ERRNO|uint32(errno))
}

// when runs what then adds, if the loaded word compares with k.
func (f *filter) when(comparison uint16, k uint32, then func()) {
	jump := len(*f)
	f.op(unix.BPF_JMP|comparison|unix.BPF_K, k)
	then()
	(*f)[jump].Jf = uint8(len(*f) - jump - 1)
}

// allowOnly ends a branch: the loaded word must be one of values.
func (f *filter) allowOnly(values ...uint32) {
	for _, value := range values {
		f.when(unix.BPF_JEQ, value, f.allow)
	}
	f.fail(unix.EPERM)
}

// systemCallFilter closes the ways out that namespaces leave open. A read-only
// mount does not stop connecting to a Unix socket in it, and a vsock reaches
// the hypervisor from any network namespace.
func systemCallFilter(unixSockets bool) ([]byte, error) {
	arch, known := auditArch[runtime.GOARCH]
	if !known {
		return nil, fmt.Errorf("the sandbox has no system call filter for %s", runtime.GOARCH)
	}
	families := []uint32{unix.AF_INET, unix.AF_INET6, unix.AF_NETLINK}
	// A pair of datagram sockets can still send to any path.
	pairs := []uint32{unix.SOCK_STREAM, unix.SOCK_SEQPACKET}
	if unixSockets {
		families, pairs = append(families, unix.AF_UNIX), append(pairs, unix.SOCK_DGRAM)
	}
	const x32Calls, socketTypeMask = 0x40000000, 0xf

	var f filter
	f.load(callArch)
	f.when(unix.BPF_JEQ, arch, func() {
		f.load(callNumber)
		f.when(unix.BPF_JGE, x32Calls, func() { f.fail(unix.ENOSYS) })
		for _, call := range refusedCalls {
			f.when(unix.BPF_JEQ, call.number, func() { f.fail(call.errno) })
		}
		f.when(unix.BPF_JEQ, unix.SYS_SOCKET, func() {
			f.load(firstArgument)
			f.allowOnly(families...)
		})
		f.when(unix.BPF_JEQ, unix.SYS_SOCKETPAIR, func() {
			f.load(secondArgument)
			f.op(unix.BPF_ALU|unix.BPF_AND|unix.BPF_K, socketTypeMask)
			f.allowOnly(pairs...)
		})
		f.allow()
	})
	f.fail(unix.ENOSYS)
	return binary.Append(nil, binary.LittleEndian, []unix.SockFilter(f))
}
