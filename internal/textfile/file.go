package textfile

import (
	"fmt"
	"io"
	"os"

	"github.com/airlock/airlock/abi"
)

// maxConfig is far above any file that people write by hand.
const maxConfig = 1 << 20

// ReadConfig is [os.ReadFile] for a small file, such as a list of prices. It refuses
// a large or endless one, which was named by mistake.
func ReadConfig(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, maxConfig+1))
	if len(data) > maxConfig {
		return nil, fmt.Errorf("%s is larger than the limit of %s", path, abi.Size(maxConfig))
	}
	return data, err
}
