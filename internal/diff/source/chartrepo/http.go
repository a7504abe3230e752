package chartrepo

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	repo "helm.sh/helm/v4/pkg/repo/v1"

	"github.com/fluxguard/fluxguard/internal/parallel"
)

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
	// Flux does not compare an archive with the digest in the index, and many indexes have a stale one.
	// An archive is compressed already, and some hosts declare that as its Content-Encoding.
	return h.get(ctx, ref, location, http.Header{"Accept-Encoding": {"identity"}})
}

// cutRegistryURL splits oci://host/name:tag, to which an index may point.
func cutRegistryURL(location string) (name, tag string, ok bool) {
	colon := strings.LastIndex(location, ":")
	return location[:max(colon, 0)], location[colon+1:], strings.HasPrefix(location, "oci://")
}

func (h httpRepository) entry(ctx context.Context, ref Ref) (*repo.ChartVersion, error) {
	index, err := h.indexes.GetOrRetry(ref.Repository, func() (*repo.IndexFile, error) { return h.loadIndex(ctx, ref) })
	if err != nil {
		return nil, err
	}
	entry, err := index.Get(ref.Name, ref.Version)
	if err == nil && len(entry.URLs) == 0 {
		err = fmt.Errorf("the index has no URL for version %s", entry.Version)
	}
	return entry, err
}

func (h httpRepository) loadIndex(ctx context.Context, ref Ref) (*repo.IndexFile, error) {
	location, err := repo.ResolveReferenceURL(ref.Repository, "index.yaml")
	if err != nil {
		return nil, err
	}
	data, err := h.get(ctx, ref, location, http.Header{})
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

func (h httpRepository) get(ctx context.Context, ref Ref, location string, header http.Header) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, location, nil)
	if err != nil {
		return nil, err
	}
	request.Header = header
	authenticate(request, ref)
	response, err := h.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	data, err := readDownload(response.Body)
	switch status := response.StatusCode; {
	case isUnauthorized(status):
		err = fmt.Errorf("%s. Log in with `helm repo add NAME URL --username USER`, or --supply the Secret of the source's secretRef", response.Status)
	case status != http.StatusOK:
		err = errors.New(response.Status)
	}
	if err != nil {
		return nil, fmt.Errorf("GET %s: %w", request.URL.Redacted(), err)
	}
	return data, nil
}
