package registry

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	oci "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2/content"

	"github.com/airlock/airlock/runtime"
)

// A Client talks to registries, with Docker's stored credentials. Its zero value is ready to use.
type Client struct {
	// PlainHTTP does without TLS. Otherwise only a registry on loopback may.
	PlainHTTP bool
	// MaxModule bounds what is pulled, in bytes. The default is the runtime's.
	MaxModule int64
	// Timeout bounds a whole push or pull, and Stall a silence within one. The
	// defaults are 10 minutes and 30 seconds.
	Timeout, Stall time.Duration
}

// Pull downloads an agent. A fault in what the registry sent is an [*abi.Failure].
func (c Client) Pull(ctx context.Context, ref Reference) (pulled *Artifact, _ error) {
	err := c.connect(ctx, ref, func(ctx context.Context, r *connection) error {
		image, err := r.fetchImage(ctx)
		if err != nil {
			return err
		}
		maxModule := cmp.Or(c.MaxModule, runtime.Defaults().MaxModule)
		configBlob, layer, err := unpack(image, maxModule)
		if err != nil {
			return err
		}
		config, err := r.fetchBlob(ctx, "config", configBlob, maxMetadata)
		if err != nil {
			return err
		}
		if err := checkConfig(config, layer); err != nil {
			return err
		}
		module, err := r.fetchBlob(ctx, "module", layer, maxModule)
		if err == nil {
			pulled, err = newArtifact(ref, image, module)
		}
		return err
	})
	return pulled, about(ref.String(), err)
}

// Push uploads a module, and then moves a tag to it.
func (c Client) Push(ctx context.Context, ref Reference, module []byte) (*Artifact, error) {
	if ref.digest() != "" {
		return nil, errors.New("push to a tag: the digest follows from the module")
	}
	manifest, err := runtime.Inspect(module)
	if err != nil {
		return nil, err
	}
	parts, config := pack(module, manifest)
	image, _ := json.Marshal(parts)
	err = c.connect(ctx, ref, func(ctx context.Context, r *connection) error {
		if err := r.pushBlob(ctx, parts.Config, config); err != nil {
			return err
		}
		if err := r.pushBlob(ctx, parts.Layers[0], module); err != nil {
			return err
		}
		return r.PushReference(ctx, content.NewDescriptorFromBytes(parts.MediaType, image), bytes.NewReader(image), ref.parts.Reference)
	})
	if err != nil {
		return nil, about(ref.String(), err)
	}
	return newArtifact(ref, image, module)
}

func (r *connection) fetchImage(ctx context.Context) ([]byte, error) {
	const what = "OCI manifest"
	declared, body, err := r.FetchReference(ctx, r.Reference.Reference)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	declared.Digest = cmp.Or(Reference{r.Reference}.digest(), declared.Digest)
	if err := checkDescriptor(what, declared, maxMetadata); err != nil {
		return nil, err
	}
	return readExactly(what, body, declared)
}

func (r *connection) fetchBlob(ctx context.Context, what string, declared oci.Descriptor, limit int64) ([]byte, error) {
	if err := checkDescriptor(what, declared, limit); err != nil {
		return nil, err
	}
	body, err := r.Blobs().Fetch(context.WithValue(ctx, ownLengthCheck{}, true), declared)
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	return readExactly(what, body, declared)
}

func (r *connection) pushBlob(ctx context.Context, blob oci.Descriptor, data []byte) error {
	if exists, err := r.Blobs().Exists(ctx, blob); err != nil || exists {
		return err
	}
	return r.Blobs().Push(ctx, blob, bytes.NewReader(data))
}
