package extism

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	sdk "github.com/extism/go-sdk"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/internal/textfile"
)

// A manifest is Extism's. The SDK's own type would ignore a misspelt bound or hash.
type manifest struct {
	Schema string   `json:"$schema"`
	Wasm   []source `json:"wasm"`
	Memory struct {
		MaxPages     uint32 `json:"max_pages"`
		MaxHTTPBytes uint32 `json:"max_http_response_bytes"`
		MaxVarBytes  uint32 `json:"max_var_bytes"`
	} `json:"memory"`
	Config       map[string]string `json:"config"`
	AllowedHosts []string          `json:"allowed_hosts"`
	AllowedPaths map[string]string `json:"allowed_paths"`
	TimeoutMS    uint32            `json:"timeout_ms"`

	dir string
}

type source struct {
	Name string `json:"name"`
	Hash string `json:"hash"`
	Path string `json:"path"`
	Data []byte `json:"data"`

	// These are read only to be refused by name.
	URL     string            `json:"url"`
	Method  string            `json:"method"`
	Headers map[string]string `json:"headers"`
}

func readManifest(path string) (*manifest, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	m := &manifest{dir: filepath.Dir(path)}
	m.Memory.MaxHTTPBytes, m.Memory.MaxVarBytes = defaultHTTPBytes, defaultVarBytes
	if bytes.HasPrefix(data, []byte("\x00asm")) {
		m.Wasm = []source{{Data: data}}
		return m, nil
	}
	text, err := textfile.Decode(data)
	if err == nil {
		err = abi.Decode([]byte(text), m)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is neither a module nor an Extism manifest: %w", path, err)
	}
	for _, pattern := range m.AllowedHosts {
		if !doublestar.ValidatePattern(pattern) || strings.Contains(pattern, "/") {
			return nil, fmt.Errorf("allowed_hosts: %q is not a host's name, or a pattern such as *.example.com", pattern)
		}
	}
	return m, nil
}

func (m *manifest) resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(m.dir, path)
}

func (m *manifest) modules() (modules []sdk.Wasm, err error) {
	if len(m.Wasm) == 0 {
		return nil, errors.New("its manifest lists no module under wasm")
	}
	for i, entry := range m.Wasm {
		binary, err := m.read(entry)
		if err == nil {
			binary, err = redirectImports(binary)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", cmp.Or(entry.Path, fmt.Sprintf("module %d", i+1)), err)
		}
		modules = append(modules, sdk.WasmData{Name: entry.Name, Data: binary})
	}
	return modules, nil
}

func (m *manifest) read(entry source) (binary []byte, err error) {
	switch binary = entry.Data; {
	case entry.URL != "":
		return nil, errors.New("no module is fetched from a url: download it, and give its path")
	case (entry.Path == "") == (len(binary) == 0):
		return nil, errors.New("it needs either a path or data")
	case entry.Path != "":
		if binary, err = os.ReadFile(m.resolve(entry.Path)); err != nil {
			return nil, err
		}
	}
	if sum := sha256.Sum256(binary); entry.Hash != "" && !strings.EqualFold(entry.Hash, hex.EncodeToString(sum[:])) {
		return nil, fmt.Errorf("its SHA-256 hash is %x, and the manifest says %s", sum, entry.Hash)
	}
	return binary, nil
}
