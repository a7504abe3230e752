package chartrepo

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"

	"helm.sh/helm/v4/pkg/helmpath"
	repo "helm.sh/helm/v4/pkg/repo/v1"

	"github.com/fluxguard/fluxguard/internal/parallel"
)

// maxDownload is twice source-controller's limit on an index, and the most that Helm lets a chart expand to.
const maxDownload = 100 << 20

type httpRepository struct {
	client  *http.Client
	indexes *parallel.Memo[string, *repo.IndexFile]
}

func (h httpRepository) resolve(ctx context.Context, ref Ref) (string, error) {
	entry, err := h.entry(ctx, ref)
	if err != nil {
		return "", err
	}
	return entry.Version, nil
}

func (h httpRepository) download(ctx context.Context, ref Ref) ([]byte, error) {
	entry, err := h.entry(ctx, ref)
	if err != nil {
		return nil, err
	}
	location, err := repo.ResolveReferenceURL(ref.Repository, entry.URLs[0])
	if err != nil {
		return nil, err
	}
	if name, version, inRegistry := cutRegistryURL(location); inRegistry {
		return ociRepository{h.client}.download(ctx, Ref{Repository: name, Version: version})
	}
	archive, err := h.get(ctx, ref.Repository, location)
	if err != nil {
		return nil, err
	}
	sum := fmt.Sprintf("%x", sha256.Sum256(archive))
	if want := strings.TrimPrefix(entry.Digest, "sha256:"); want != "" && want != sum {
		return nil, fmt.Errorf("the download has digest %s, but the index says %s", sum, want)
	}
	return archive, nil
}

// cutRegistryURL splits oci://host/name:tag, to which an index may point.
func cutRegistryURL(location string) (name, tag string, ok bool) {
	colon := strings.LastIndex(location, ":")
	return location[:max(colon, 0)], location[colon+1:], strings.HasPrefix(location, "oci://")
}

func (h httpRepository) entry(ctx context.Context, ref Ref) (*repo.ChartVersion, error) {
	index, err := h.indexes.Get(ref.Repository, func() (*repo.IndexFile, error) { return h.loadIndex(ctx, ref.Repository) })
	if err != nil {
		return nil, err
	}
	entry, err := index.Get(ref.Name, ref.Version)
	if err == nil && len(entry.URLs) == 0 {
		err = fmt.Errorf("the index has no URL for version %s", entry.Version)
	}
	return entry, err
}

func (h httpRepository) loadIndex(ctx context.Context, repository string) (*repo.IndexFile, error) {
	location, err := repo.ResolveReferenceURL(repository, "index.yaml")
	if err != nil {
		return nil, err
	}
	data, err := h.get(ctx, repository, location)
	if err != nil {
		return nil, err
	}
	// Helm validates and sorts an index only when it reads a file.
	file, err := os.CreateTemp("", "fluxguard-index-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	_, err = file.Write(data)
	if err := cmp.Or(err, file.Close()); err != nil {
		return nil, err
	}
	return repo.LoadIndexFile(file.Name())
}

func (h httpRepository) get(ctx context.Context, repository, location string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, location, nil)
	if err != nil {
		return nil, err
	}
	authenticate(request, repository)
	response, err := h.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("GET %s: %s", request.URL.Redacted(), response.Status)
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, maxDownload+1))
	if len(data) > maxDownload {
		return nil, fmt.Errorf("GET %s: larger than the limit of %d MiB", request.URL.Redacted(), maxDownload>>20)
	}
	return data, err
}

// authenticate sends what `helm repo add` stored, to that repository's host only.
func authenticate(request *http.Request, repository string) {
	known, err := repo.LoadFile(cmp.Or(os.Getenv("HELM_REPOSITORY_CONFIG"), helmpath.ConfigPath("repositories.yaml")))
	base, parseErr := url.Parse(repository)
	if err != nil || parseErr != nil || base.Host != request.URL.Host || base.Scheme != request.URL.Scheme {
		return
	}
	for _, entry := range known.Repositories {
		if entry.Username != "" && strings.TrimSuffix(entry.URL, "/") == strings.TrimSuffix(repository, "/") {
			request.SetBasicAuth(entry.Username, entry.Password)
		}
	}
}
