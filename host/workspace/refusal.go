package workspace

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/textfile"
)

// A refusal says why one path cannot be offered. It becomes an error when the
// path was asked for, and the reason for a skip when a search came upon it.
type refusal struct {
	code abi.Code
	// kind completes "the path is …".
	kind string
	// advice follows kind in an error.
	advice string
	// grant would have allowed it, if it is set.
	grant string
}

func (r *refusal) Error() string { return r.kind + r.advice }

var (
	errMissing     = &refusal{code: abi.NotFound, kind: "missing"}
	errLinkLeaves  = &refusal{code: abi.Denied, kind: "a link that leaves the workspace"}
	errLinkStrays  = &refusal{code: abi.Denied, kind: "a link that leads outside the grant"}
	errLinkLoops   = &refusal{code: abi.Unsupported, kind: "a link that leads through too many links"}
	errLinkBroken  = &refusal{code: abi.NotFound, kind: "a link to nothing"}
	errLinkFolder  = &refusal{code: abi.Unsupported, kind: "a link to a folder, which is searched only when given as path"}
	errExcluded    = &refusal{code: abi.Denied, kind: "excluded from the workspace", advice: ", and no grant can reach it"}
	errUnreadable  = &refusal{code: abi.Denied, kind: "unreadable (the system denies permission)"}
	errChanged     = &refusal{code: abi.ToolFailed, kind: "changing while it is read", advice: "; try again"}
	errNameNotUTF8 = &refusal{code: abi.Unsupported, kind: "named with bytes that are not UTF-8"}
	errTooDeep     = &refusal{code: abi.TooLarge, kind: "nested too deep, or named at too great a length"}
)

// notText is the refusal of a kind of file.
func (r *request) notText(kind string) *refusal {
	return &refusal{code: abi.Unsupported, kind: kind, advice: ", which " + r.tool + " cannot turn into text"}
}

func kindOf(mode fs.FileMode) string {
	switch {
	case mode.IsDir():
		return "a folder"
	case mode&fs.ModeNamedPipe != 0:
		return "a named pipe"
	case mode&fs.ModeSocket != 0:
		return "a socket"
	case mode&fs.ModeDevice != 0:
		return "a device"
	}
	return "a special file"
}

// refusalOf words any error without the host paths that the system puts in it.
func (r *request) refusalOf(err error) *refusal {
	if refused, ok := errors.AsType[*refusal](err); ok {
		return refused
	}
	if notText, ok := errors.AsType[*textfile.NotTextError](err); ok {
		return r.notText(notText.Kind)
	}
	switch {
	case isMissing(err):
		return errMissing
	case errors.Is(err, fs.ErrPermission):
		return errUnreadable
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errChanged
	}
	return &refusal{code: abi.ToolFailed, kind: "unreadable (" + cause(err).Error() + ")"}
}

// refuse returns the error that a guest sees for a path that it asked for.
func (r *request) refuse(name path, err error) error {
	refused := r.refusalOf(err)
	if refused == errMissing {
		return abi.Errorf(abi.NotFound, "%s does not exist", name.display())
	}
	return &abi.Error{Code: refused.code, Message: name.display() + " is " + refused.Error(), Grant: refused.grant}
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ENAMETOOLONG)
}

// cause strips the paths from an error of the system.
func cause(err error) error {
	for {
		if withPath, ok := errors.AsType[*fs.PathError](err); ok {
			err = withPath.Err
		} else if withPaths, ok := errors.AsType[*os.LinkError](err); ok {
			err = withPaths.Err
		} else {
			return err
		}
	}
}
