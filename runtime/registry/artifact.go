package registry

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"

	"github.com/airlock/airlock/abi"
	"github.com/airlock/airlock/runtime"
	"github.com/airlock/airlock/runtime/signature"
)

// The CNCF's layout for Wasm artifacts.
const (
	configType   = "application/vnd.wasm.config.v0+json"
	layerType    = "application/wasm"
	architecture = "wasm"
	// coreModule is the system of every module that is not a component, whatever it imports.
	coreModule = "wasip1"
)

// maxMetadata bounds an OCI manifest, and a config.
const maxMetadata = 256 << 10

type config struct {
	Created      string          `json:"created,omitempty"`
	Architecture string          `json:"architecture"`
	OS           string          `json:"os"`
	LayerDigests []digest.Digest `json:"layerDigests"`
}

// An Artifact is an agent from a registry, whose digests and signature have been checked.
type Artifact struct {
	// Reference names it by its digest.
	Reference Reference
	Module    []byte
	Manifest  abi.Manifest
	// Signer is zero if the module is not signed.
	Signer signature.Key

	// image is the OCI manifest, which ties the module to the digest.
	image []byte
}

func newArtifact(ref Reference, image, module []byte) (*Artifact, error) {
	a := &Artifact{Reference: ref.at(digest.FromBytes(image)), Module: module, image: image}
	var err error
	if a.Manifest, err = runtime.Inspect(module); err != nil {
		return nil, err
	}
	if a.Signer, err = signature.Check(module); err != nil {
		return nil, err
	}
	return a, nil
}

// pack holds no time of day, so that one module always has one digest.
func pack(module []byte, manifest abi.Manifest) (image oci.Manifest, configBlob []byte) {
	layer := content.NewDescriptorFromBytes(layerType, module)
	layer.Annotations = map[string]string{oci.AnnotationTitle: manifest.Name + ".wasm"}
	configBlob, _ = json.Marshal(config{"1970-01-01T00:00:00Z", architecture, coreModule, []digest.Digest{layer.Digest}})
	image = oci.Manifest{
		Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: oci.MediaTypeImageManifest,
		Config: content.NewDescriptorFromBytes(configType, configBlob), Layers: []oci.Descriptor{layer},
		Annotations: map[string]string{},
	}
	for key, value := range map[string]string{oci.AnnotationTitle: manifest.Name, oci.AnnotationVersion: manifest.Version, oci.AnnotationDescription: manifest.Description} {
		if value != "" {
			image.Annotations[key] = fmt.Sprintf("%.512s", value)
		}
	}
	return image, configBlob
}

// unpack returns the parts that an OCI manifest lists, if they are an agent's and within bounds.
func unpack(data []byte, maxModule int64) (configBlob, layer oci.Descriptor, err error) {
	var image oci.Manifest
	switch {
	case json.Unmarshal(data, &image) != nil || image.SchemaVersion != 2:
		err = refusef("the OCI manifest is malformed")
	case image.Config.MediaType == "" && len(image.Layers) == 0:
		err = refusef("this is not a Wasm artifact, but an index or the like (%.100q)", image.MediaType)
	case image.Config.MediaType != configType:
		err = refusef("this is not a Wasm artifact: its config has the type %.100q, and not %s", image.Config.MediaType, configType)
	case len(image.Layers) != 1 || image.Layers[0].MediaType != layerType:
		err = refusef("an agent is exactly one layer, of the type %s", layerType)
	case image.Layers[0].Size > maxModule:
		size := image.Layers[0].Size
		err = refusef("the module has %s, and the limit is %s", abi.Size(size), abi.Size(maxModule)).Over("max-module", maxModule, 0, size)
	default:
		return image.Config, image.Layers[0], nil
	}
	return configBlob, layer, err
}

func checkConfig(data []byte, layer oci.Descriptor) error {
	c := config{Architecture: architecture, OS: coreModule}
	switch {
	case json.Unmarshal(data, &c) != nil:
		return refusef("the config is malformed")
	case c.Architecture != architecture || c.OS != coreModule:
		return refusef("the artifact is for %.40q, and Airlock runs only core modules (%s/%s)", c.OS+"/"+c.Architecture, coreModule, architecture)
	case c.LayerDigests != nil && !slices.Equal(c.LayerDigests, []digest.Digest{layer.Digest}):
		return refusef("the config lists other layers than the OCI manifest")
	}
	return nil
}

// checkDescriptor comes before anything is fetched or allocated on its word.
func checkDescriptor(what string, d oci.Descriptor, limit int64) error {
	switch {
	case !isSHA256(d.Digest) || d.Size < 0:
		return refusef("the %s needs a size and a SHA-256 digest, and has %d and %.80q", what, d.Size, d.Digest)
	case d.Size > limit:
		return refusef("the %s has %s, and the limit is %s", what, abi.Size(d.Size), abi.Size(limit))
	}
	return nil
}

// readExactly reads no more than one byte past what was declared.
func readExactly(what string, from io.Reader, declared oci.Descriptor) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(from, declared.Size+1))
	switch size := int64(len(data)); {
	case size > declared.Size:
		return nil, refusef("the %s is larger than the %d bytes that were declared", what, declared.Size)
	case size < declared.Size && (err == nil || errors.Is(err, io.ErrUnexpectedEOF)):
		return nil, refusef("the %s is cut short: it ends after %d of %d bytes", what, size, declared.Size)
	case err != nil:
		return nil, fmt.Errorf("the %s is cut short after %d of %d bytes: %w", what, size, declared.Size, err)
	case digest.FromBytes(data) != declared.Digest:
		return nil, refusef("the %s does not match its digest, %s", what, declared.Digest)
	}
	return data, nil
}

func refusef(format string, args ...any) *abi.Failure {
	return abi.Failf(abi.InvalidModule, format, args...)
}

// about says what an error concerns. A failure stays one, with that in its message.
func about(subject string, err error) error {
	if failure, refused := errors.AsType[*abi.Failure](err); refused {
		named := *failure
		named.Message = subject + ": " + failure.Message
		return &named
	} else if err != nil {
		return fmt.Errorf("%s: %w", subject, err)
	}
	return nil
}
