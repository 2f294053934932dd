//go:build !linux && !darwin

package engine

import (
	"errors"
	"os"
)

const canMap = false

func imageFile() (*os.File, error) { return nil, errors.ErrUnsupported }

func mapMemory(*image, int) ([]byte, error) { return nil, errors.ErrUnsupported }

func mapReadOnly(*os.File, int) ([]byte, error) { return nil, errors.ErrUnsupported }

func unmapMemory([]byte) {}
