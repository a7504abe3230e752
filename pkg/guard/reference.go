package guard

import (
	"fmt"
	"strings"

	"github.com/distribution/reference"
)

// Reference is an image reference in normal form: nginx:1,
// docker.io/library/nginx:1 and index.docker.io/nginx:1 give the same one.
type Reference struct {
	Repository string
	// Tag is "latest" where neither a tag nor a digest was given.
	Tag    string
	Digest string
}

// ParseReference normalises an image reference. It calls no registry.
func ParseReference(image string) (Reference, error) {
	ref, err := parseReference(image)
	if err == nil && ref.Tag == "" && ref.Digest == "" {
		ref.Tag = "latest"
	}
	return ref, err
}

func parseReference(image string) (Reference, error) {
	normal := strings.TrimSpace(image)
	if host, rest, found := strings.Cut(normal, "/"); found && strings.ContainsAny(host, ".:") {
		host = withoutFinalDot(strings.ToLower(host))
		if strings.Contains(host, ".") || host == "localhost:443" { // Without its port, any other would be read as a part of the path.
			host = strings.TrimSuffix(host, ":443")
		}
		if host == "registry-1.docker.io" {
			host = "docker.io"
		}
		normal = host + "/" + rest
	}
	named, err := reference.ParseNormalizedNamed(normal)
	if err != nil {
		return Reference{}, fmt.Errorf("image %s: %w", quote(image), err)
	}
	ref := Reference{Repository: named.Name()}
	if tagged, hasTag := named.(reference.Tagged); hasTag {
		ref.Tag = tagged.Tag()
	}
	if digested, hasDigest := named.(reference.Digested); hasDigest {
		ref.Digest = digested.Digest().String()
	}
	return ref, nil
}

// withoutFinalDot returns a host, which may have a port, without the dot that ends a fully qualified name.
// It leaves a dot that alone tells a registry from the first part of a path.
func withoutFinalDot(host string) string {
	plain := strings.TrimSuffix(strings.Replace(host, ".:", ":", 1), ".")
	if strings.ContainsAny(plain, ".:") || plain == "localhost" {
		return plain
	}
	return host
}

// same reports whether two references name one image.
func (r Reference) same(other Reference) bool {
	if r.Digest != "" && other.Digest != "" {
		return r.Digest == other.Digest
	}
	return r.Repository == other.Repository && r.Tag == other.Tag
}
