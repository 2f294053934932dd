package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/airlock/airlock/abi"
)

// prepareArtifactFolder wants an empty one, since an agent chooses the files' names.
func prepareArtifactFolder(dir string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return fmt.Errorf("--artifacts: %w", err)
	}
	entries, err := os.ReadDir(dir)
	if err == nil && len(entries) > 0 {
		err = fmt.Errorf("the folder %s is not empty", dir)
	}
	if err != nil {
		return fmt.Errorf("--artifacts: %w", err)
	}
	return nil
}

func writeArtifacts(dir string, artifacts []abi.Artifact) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	var faults []error
	for _, artifact := range artifacts {
		file, err := root.OpenFile(artifact.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if err == nil {
			_, err = file.WriteString(artifact.Content)
			err = errors.Join(err, file.Close())
		}
		faults = append(faults, err)
	}
	return errors.Join(faults...)
}
