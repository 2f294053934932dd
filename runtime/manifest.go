package runtime

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
	"github.com/airlock/airlock/runtime/internal/wasm"
	"github.com/airlock/airlock/runtime/signature"
)

// Unnamed is the name that [Runtime.Load] gives an agent without a manifest.
const Unnamed = "agent"

const maxManifest = 256 << 10

// Inspect returns a module's manifest, without compiling or running it. Like
// [Runtime.Load], it refuses a signature that is present and wrong.
func Inspect(module []byte) (abi.Manifest, error) {
	if _, err := signature.Check(module); err != nil {
		return abi.Manifest{}, err
	}
	parsed, err := wasm.Parse(module)
	if err != nil {
		return abi.Manifest{}, err
	}
	var sections [][]byte
	for _, section := range parsed.Custom {
		if section.Name == abi.ManifestSection {
			sections = append(sections, section.Bytes)
		}
	}
	return readManifest(sections)
}

func readManifest(sections [][]byte) (manifest abi.Manifest, err error) {
	switch {
	case len(sections) == 0:
		return abi.Manifest{Name: Unnamed}, nil
	case len(sections) > 1:
		err = errors.New("the module has more than one")
	case len(sections[0]) > maxManifest:
		err = fmt.Errorf("it has %s, and the most is %s", abi.Size(len(sections[0])), abi.Size(maxManifest))
	default:
		if err = abi.Decode(bytes.TrimPrefix(sections[0], []byte("\uFEFF")), &manifest); err == nil {
			err = checkManifest(manifest)
		}
	}
	if err != nil {
		return abi.Manifest{}, abi.Failf(abi.InvalidModule, "the manifest (section %s): %v", abi.ManifestSection, err)
	}
	return manifest, nil
}

func checkManifest(manifest abi.Manifest) error {
	names := map[string]bool{}
	for i, entry := range append([]abi.Manifest{manifest}, manifest.Entries...) {
		switch {
		case !host.ValidName(entry.Name):
			return fmt.Errorf("the name %.40q is not 1 to 128 letters, digits, '_', '-' and '.'", entry.Name)
		case names[entry.Name]:
			return fmt.Errorf("two agents are named %q", entry.Name)
		case i > 0 && len(entry.Entries) > 0:
			return fmt.Errorf("the entry %q has entries of its own", entry.Name)
		case i > 0 && (entry.Entry != "" || entry.Config != nil):
			return fmt.Errorf("the entry %q has an entry or a config, which only the main agent may have", entry.Name)
		}
		names[entry.Name] = true
		if _, _, err := host.NarrowTo(entry, nil, nil); err != nil {
			return err
		}
	}
	return nil
}

// authorityOf leaves an agent what it was given, is under its ceiling, and asks for.
func authorityOf(spec Spec) (use, passOn host.Grants, err error) {
	use, passOn = spec.Use, spec.PassOn
	if ceiling := spec.Agent.Ceiling; ceiling != nil {
		list, err := parseWithAsked(ceiling.Allow, ceiling.Ask)
		if err != nil {
			return nil, nil, err
		}
		use, passOn = use.Narrow(list), passOn.Narrow(list)
	}
	return host.NarrowTo(spec.Agent.Manifest, use, passOn)
}
