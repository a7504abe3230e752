package chartrepo

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v4/pkg/helmpath"
	"helm.sh/helm/v4/pkg/registry"
	orasregistry "oras.land/oras-go/v2/registry"
	"oras.land/oras-go/v2/registry/remote"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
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

// listTags logs in as helm does: with Helm's own credentials, or else with Docker's.
func (o ociRepository) listTags(ctx context.Context, ref Ref) ([]string, error) {
	repository, err := remote.NewRepository(strings.TrimPrefix(ref.location(), "oci://"))
	if err != nil {
		return nil, err
	}
	var store credentials.Store
	if store, err = credentials.NewStore(credentialsFile(), credentials.StoreOptions{}); err != nil {
		return nil, err
	}
	if docker, err := credentials.NewStoreFromDocker(credentials.StoreOptions{}); err == nil {
		store = credentials.NewStoreWithFallbacks(store, docker)
	}
	repository.Client, repository.PlainHTTP = &auth.Client{Client: o.client, Credential: credentials.Credential(store)}, ref.PlainHTTP
	return orasregistry.Tags(ctx, repository)
}

func credentialsFile() string {
	return cmp.Or(os.Getenv("HELM_REGISTRY_CONFIG"), helmpath.ConfigPath(registry.CredentialsFileBasename))
}

func (o ociRepository) download(_ context.Context, ref Ref) ([]byte, error) {
	options := []registry.ClientOption{registry.ClientOptHTTPClient(o.client), registry.ClientOptCredentialsFile(credentialsFile())}
	if ref.PlainHTTP {
		options = append(options, registry.ClientOptPlainHTTP())
	}
	client, err := registry.NewClient(options...)
	if err != nil {
		return nil, err
	}
	separator := ":"
	if strings.HasPrefix(ref.Version, "sha256:") {
		separator = "@"
	}
	pulled, err := client.Pull(strings.TrimPrefix(ref.location(), "oci://") + separator + ref.Version)
	if err != nil {
		return nil, err
	}
	return pulled.Chart.Data, nil
}
