// Package registry keeps agents in OCI registries, as CNCF Wasm artifacts.
//
// A [Client] pushes and pulls, a [Cache] pins what was pulled for use offline,
// and [MoreAuthority] says what an update asks for beyond the version before.
// A wrong signature is always refused. Whether an [Artifact]'s signer is to be
// trusted, or its lack of one, is for the caller to decide.
package registry

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/opencontainers/go-digest"
	oras "oras.land/oras-go/v2/registry"
)

const scheme = "oci://"

// userInfo finds an @ that is followed by a host and a path, and so by no digest.
var userInfo = regexp.MustCompile(`@.*/`)

// A Reference names an agent in a registry. [ParseReference] makes one.
type Reference struct{ parts oras.Reference }

// IsReference reports whether a text is meant as a reference, and not as a path or a name.
func IsReference(text string) bool {
	return len(text) >= len(scheme) && strings.EqualFold(text[:len(scheme)], scheme)
}

// ParseReference reads oci://HOST/REPOSITORY, and then :TAG or @sha256:DIGEST.
// With neither the tag is "latest", and with both the digest counts.
func ParseReference(text string) (Reference, error) {
	const form = scheme + "HOST/REPOSITORY:TAG or " + scheme + "HOST/REPOSITORY@sha256:DIGEST, with the repository in lower case"
	if userInfo.MatchString(text) {
		return Reference{}, errors.New("a reference cannot hold a user or password: store them with 'docker login'")
	}
	if !IsReference(text) || strings.HasSuffix(text, ":") || strings.HasSuffix(text, "@") {
		return Reference{}, fmt.Errorf("%.300q is not of the form %s", text, form)
	}
	parts, err := oras.ParseReference(text[len(scheme):])
	if err != nil {
		return Reference{}, fmt.Errorf("%w: the form is %s", err, form)
	}
	parts.Registry, parts.Reference = strings.ToLower(parts.Registry), parts.ReferenceOrDefault()
	ref := Reference{parts}
	if ref.digest() != "" && !isSHA256(ref.digest()) {
		return Reference{}, fmt.Errorf("%.300q has a digest that is not SHA-256", text)
	}
	return ref, nil
}

func (r Reference) String() string { return scheme + r.parts.String() }

// Repository returns the host and the repository, without a tag or digest.
func (r Reference) Repository() string { return r.parts.Registry + "/" + r.parts.Repository }

// digest is empty for a tag.
func (r Reference) digest() digest.Digest {
	if !strings.Contains(r.parts.Reference, ":") {
		return ""
	}
	return digest.Digest(r.parts.Reference)
}

func (r Reference) at(d digest.Digest) Reference {
	r.parts.Reference = d.String()
	return r
}

// anyVersion has neither tag nor digest, so [ParseReference] never returns it.
func (r Reference) anyVersion() Reference { return r.at("") }

func isSHA256(d digest.Digest) bool { return d.Validate() == nil && d.Algorithm() == digest.SHA256 }
