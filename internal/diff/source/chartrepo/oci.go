package chartrepo

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/distribution/reference"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"oras.land/oras-go/v2"
	"oras.land/oras-go/v2/errdef"
	"oras.land/oras-go/v2/registry/remote/errcode"

	"github.com/Masterminds/semver/v3"
	orasregistry "oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
)

type ociRepository struct {
	client *http.Client
}

func (o ociRepository) resolve(ctx context.Context, ref Ref) (string, error) {
	versions, err := semver.NewConstraint(cmp.Or(ref.Version, "*"))
	switch {
	case err != nil && ref.IsRange:
		return "", err
	case err != nil || ref.IsArtifact && !ref.IsRange:
		return ref.Version, nil //nolint:nilerr // What is no range is a tag, such as latest.
	}
	filter, err := regexp.Compile(ref.Filter)
	if err != nil {
		return "", fmt.Errorf("semverFilter: %w", err)
	}
	tags, err := o.listTags(ctx, ref)
	var highest *semver.Version
	for _, tag := range tags {
		// A tag cannot have a plus sign. Helm's own listing leaves out the tags that start with v.
		spelled := strings.ReplaceAll(tag, "_", "+")
		version, err := semver.NewVersion(spelled)
		isVersion := err == nil && strings.Count(spelled, ".") >= 2
		if isVersion && filter.MatchString(tag) && versions.Check(version) && (highest == nil || version.GreaterThan(highest)) {
			highest = version
		}
	}
	if highest == nil || err != nil {
		return "", cmp.Or(err, fmt.Errorf("no tag is in the range %s", versions))
	}
	return highest.Original(), nil
}

// open returns a repository of a registry. As for Docker, a registry on this machine needs no TLS.
func (o ociRepository) open(ctx context.Context, ref Ref) (*remote.Repository, error) {
	repository, err := remote.NewRepository(strings.TrimPrefix(ref.location(), "oci://"))
	if err != nil {
		return nil, err
	}
	credential, err := ref.Login.forRegistry(repository.Reference.Registry)
	repository.Client = &auth.Client{Client: o.client, Credential: credential, Cache: auth.NewCache()}
	repository.PlainHTTP = ref.PlainHTTP || o.isPlainOnLoopback(ctx, repository.Reference.Registry)
	return repository, err
}

func (o ociRepository) isPlainOnLoopback(ctx context.Context, registry string) bool {
	probe, err := http.NewRequestWithContext(ctx, http.MethodHead, "http://"+registry+"/v2/", nil)
	if err != nil || probe.URL.Hostname() != "localhost" && !net.ParseIP(probe.URL.Hostname()).IsLoopback() {
		return false
	}
	response, err := o.client.Do(probe)
	// A server with TLS answers 400.
	return err == nil && response.Body.Close() == nil && response.StatusCode != http.StatusBadRequest
}

func (o ociRepository) listTags(ctx context.Context, ref Ref) ([]string, error) {
	repository, err := o.open(ctx, ref)
	if err != nil {
		return nil, err
	}
	tags, err := orasregistry.Tags(ctx, repository)
	return tags, withLoginAdvice(err, repository)
}

func (o ociRepository) download(ctx context.Context, ref Ref) ([]byte, error) {
	repository, err := o.open(ctx, ref)
	if err != nil {
		return nil, err
	}
	_, content, err := oras.FetchBytes(ctx, repository, strings.ReplaceAll(ref.Version, "+", "_"), oras.DefaultFetchBytesOptions)
	if err != nil {
		return nil, withLoginAdvice(err, repository)
	}
	var manifest ocispec.Manifest
	if err := json.Unmarshal(content, &manifest); err != nil {
		return nil, fmt.Errorf("its manifest: %w", err)
	}
	i := slices.IndexFunc(manifest.Layers, ref.hasChart)
	if i < 0 {
		return nil, errors.New("no layer of the artifact has a chart")
	}
	layer, err := repository.Fetch(ctx, manifest.Layers[i])
	if err != nil {
		return nil, err
	}
	defer layer.Close()
	archive, err := readDownload(layer)
	if err == nil && digest.FromBytes(archive) != manifest.Layers[i].Digest {
		return nil, errors.New("the download does not have the digest of its layer")
	}
	return archive, err
}

// hasChart passes over a chart's provenance, which some registries list first.
func (r Ref) hasChart(layer ocispec.Descriptor) bool {
	if r.Layer != "" {
		return layer.MediaType == r.Layer
	}
	return !strings.HasSuffix(layer.MediaType, ".prov")
}

func withLoginAdvice(err error, repository *remote.Repository) error {
	response, isResponse := errors.AsType[*errcode.ErrorResponse](err)
	if isResponse && isUnauthorized(response.StatusCode) || errors.Is(err, auth.ErrBasicCredentialNotFound) {
		return fmt.Errorf("%w. Log in with `helm registry login %s`, or --supply the Secret of the source's secretRef", err, repository.Reference.Registry)
	}
	return err
}

// HasImage asks a registry whether it has an image, with the user's own credentials. An error leaves that open.
func (c *Client) HasImage(ctx context.Context, image reference.Named) (bool, error) {
	ref := c.mirrored(Ref{Repository: "oci://" + image.Name()})
	switch image := reference.TagNameOnly(image).(type) {
	case reference.Digested:
		ref.Version = image.Digest().String()
	case reference.Tagged:
		ref.Version = image.Tag()
	}
	client, err := c.hosts.client(TLS{})
	if err != nil {
		return false, err
	}
	repository, err := ociRepository{client}.open(ctx, ref)
	if err != nil {
		return false, err
	}
	if _, err = repository.Resolve(ctx, ref.Version); errors.Is(err, errdef.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}
