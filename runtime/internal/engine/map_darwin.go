package engine

import "os"

// imageFile returns a file that has lost its name, so nothing else can open it.
func imageFile() (*os.File, error) {
	file, err := os.CreateTemp("", "airlock-snapshot-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		_ = file.Close()
		return nil, err
	}
	return file, nil
}

func avoidHugePages([]byte) {}
