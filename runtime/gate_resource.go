package runtime

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/host"
)

const versionPrefix = "sha256:"

var checkableVersion = regexp.MustCompile(`^(?i)sha256:[0-9a-f]{8,64}$`)

// versionOf is short, since a model may have to read it.
func versionOf(hash string) string { return versionPrefix + hash[:min(len(hash), 16)] }

func differs(version, hash string) bool {
	return checkableVersion.MatchString(version) && !strings.HasPrefix(versionPrefix+hash, strings.ToLower(version))
}

func isFile(resource abi.Resource) bool { return resource.Content == "" && !resource.Artifact }

// hashOf asks the tools that grants reach, so that nobody learns of a file that
// they could not read. The hash of a file that is gone is empty.
func (g *gate) hashOf(x *exchange, grants host.Grants, name string) (hash string, known bool, _ error) {
	for _, tool := range g.runtime.tools.sorted {
		versioner, can := tool.Tool.(host.Versioner)
		if !can || !tool.reachable(grants.Scope(tool.spec.Name)) {
			continue
		}
		if err := x.burn(grantFuel(grants) + childOverhead); err != nil {
			return "", false, err
		}
		hash, err := invoke(g, x, tool, grants, func(call host.Call) (string, error) { return versioner.Version(g.ctx, call, name) })
		if _, refused := errors.AsType[*abi.Error](err); !refused {
			return hash, true, err
		}
		known = known || errors.Is(err, abi.NotFound)
	}
	return "", known, nil
}

// pin gives each file that has no version the one that it has now.
func (g *gate) pin(x *exchange, grants host.Grants, resources []abi.Resource) error {
	for i, resource := range resources {
		if resource.Version != "" || !isFile(resource) {
			continue
		}
		hash, _, err := g.hashOf(x, grants, resource.Name)
		if err != nil {
			return err
		}
		if hash != "" {
			resources[i].Version = versionOf(hash)
		}
	}
	return nil
}

func (g *gate) pinResources(x *exchange) ([]abi.Resource, error) {
	for i, resource := range x.Resources {
		if !resource.Artifact || resource.Version != "" {
			continue
		}
		text, err := g.artifact(resource.Handle, resource.Name)
		if err != nil {
			return nil, err
		}
		if err := x.burn(int64(len(text)) * searchFuelPerByte); err != nil {
			return nil, err
		}
		x.Resources[i].Version = versionOf(digestOf(text))
	}
	return x.Resources, g.pin(x, g.use, x.Resources)
}

// markChanged compares files with the versions under which they were named.
func (g *gate) markChanged(x *exchange, resources []abi.Resource) error {
	for i, resource := range resources {
		if resource.Changed || !isFile(resource) || !checkableVersion.MatchString(resource.Version) {
			continue
		}
		hash, known, err := g.hashOf(x, g.use, resource.Name)
		if err != nil {
			return err
		}
		resources[i].Changed = known && differs(resource.Version, hash)
	}
	return nil
}

func (g *gate) changedResources() (names []string) {
	if g.told != nil {
		for _, resource := range g.told.Resources {
			if resource.Changed {
				names = append(names, resource.Name)
			}
		}
	}
	return names
}

// asGiven clears what only the host may set.
func asGiven(brief abi.Brief) abi.Brief {
	brief.Recalled, brief.Resources = nil, slices.Clone(brief.Resources)
	for i := range brief.Resources {
		brief.Resources[i].Bytes, brief.Resources[i].Changed = 0, false
	}
	return brief
}
