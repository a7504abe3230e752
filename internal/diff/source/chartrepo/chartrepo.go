// Package chartrepo loads Helm charts from directories and from HTTP and OCI
// repositories, with the credentials of the user's own helm.
package chartrepo

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/Masterminds/semver/v3"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	repo "helm.sh/helm/v4/pkg/repo/v1"

	"github.com/fluxguard/fluxguard/internal/diff/source/mirror"
	"github.com/fluxguard/fluxguard/internal/parallel"
)

// Ref names a chart in a repository.
type Ref struct {
	// Repository is an http, https or oci URL. Name is appended to an oci one.
	Repository, Name string
	// Version is a version or a range; in a registry also a tag or a digest.
	Version string
	// PlainHTTP reaches a registry without TLS.
	PlainHTTP bool
	// IsArtifact is true for an OCIRepository, whose rules for tags are Flux's and not Helm's.
	// Its Version is a literal tag or a digest unless IsRange is set. Filter is its semverFilter.
	IsArtifact, IsRange bool
	Filter              string
	// Layer is the media type of an artifact's layer that has the chart. The default is its first layer.
	Layer string
	TLS   TLS
	Login Login
}

func (r Ref) String() string {
	return strings.TrimSpace(r.location() + " " + r.Version)
}

func (r Ref) location() string {
	return strings.TrimSuffix(strings.TrimSuffix(r.Repository, "/")+"/"+r.Name, "/")
}

// pinned reports whether the ref names the same content for ever.
func (r Ref) pinned() bool {
	_, err := semver.StrictNewVersion(strings.TrimPrefix(r.Version, "v"))
	return err == nil && !r.IsRange || strings.HasPrefix(r.Version, "sha256:")
}

// Client loads charts. A pinned version is downloaded once and then read from
// disk; a range is resolved once for each Client. It is safe for concurrent use.
type Client struct {
	// Mirrors must be set before the first call.
	Mirrors mirror.Map

	cacheDir string
	hosts    hosts
	indexes  parallel.Memo[string, *repo.IndexFile]
	archives parallel.Memo[Ref, []byte]
}

// New returns a client that keeps downloads in cacheDir, unless that is empty.
func New(cacheDir string) *Client { return &Client{cacheDir: cacheDir} }

// Fetch loads a chart from a repository.
func (c *Client) Fetch(ctx context.Context, ref Ref) (loaded *chart.Chart, err error) {
	ref = c.mirrored(ref)
	packed, err := c.archives.Get(ref, func() ([]byte, error) { return c.fetchArchive(ctx, ref) })
	if err == nil {
		loaded, err = loader.LoadArchive(bytes.NewReader(packed))
	}
	if err != nil {
		return nil, fmt.Errorf("chart %s: %w", ref, err)
	}
	return loaded, nil
}

// mirrored gives a mirror none of the original's credentials.
func (c *Client) mirrored(ref Ref) Ref {
	if repository, isMirrored := c.Mirrors.Of(ref.Repository); isMirrored {
		return ref.At(repository)
	}
	return ref
}

// At returns the same chart in another repository.
func (r Ref) At(repository string) Ref {
	r.Repository, r.PlainHTTP, r.TLS, r.Login = repository, false, TLS{}, Login{}
	return r
}

func (c *Client) fetchArchive(ctx context.Context, ref Ref) ([]byte, error) {
	from, err := c.open(ref)
	if err != nil {
		return nil, err
	}
	// A range that is one version may have been downloaded under that tag.
	if cached, err := os.ReadFile(c.cacheFile(ref)); err == nil {
		return cached, nil
	}
	if !ref.pinned() {
		if ref.Version, err = from.resolve(ctx, ref); err != nil {
			return nil, err
		}
	}
	file := c.cacheFile(ref)
	if cached, err := os.ReadFile(file); err == nil {
		return cached, nil
	}
	ref.IsRange = false
	packed, err := from.download(ctx, ref)
	if errors.Is(err, errCutShort) {
		packed, err = from.download(ctx, ref)
	}
	if err == nil {
		_, err = loader.LoadArchive(bytes.NewReader(packed))
	}
	if err == nil && file != "" {
		_ = writeAtomically(file, packed) // A cache that cannot be written costs only time.
	}
	return packed, err
}

// cacheFile returns where a download is kept. It is empty without a cache, and for a version whose content can change.
func (c *Client) cacheFile(ref Ref) string {
	ref.IsRange = false
	if c.cacheDir == "" || !ref.pinned() {
		return ""
	}
	return filepath.Join(c.cacheDir, fmt.Sprintf("%x.tgz", sha256.Sum256([]byte(ref.String()))))
}

// A repository turns a range into a version, and a version into an archive.
type repository interface {
	resolve(context.Context, Ref) (version string, err error)
	download(context.Context, Ref) ([]byte, error)
}

func (c *Client) open(ref Ref) (repository, error) {
	client, err := c.hosts.client(ref.TLS)
	switch scheme, _, _ := strings.Cut(ref.Repository, "://"); {
	case err != nil:
		return nil, err
	case scheme == "http" || scheme == "https":
		return httpRepository{client, &c.indexes}, nil
	case scheme == "oci":
		return ociRepository{client}, nil
	}
	return nil, fmt.Errorf("repository %q is not an http, https or oci URL", ref.Repository)
}

func writeAtomically(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	partial := path + "." + rand.Text()
	if err := os.WriteFile(partial, data, 0o600); err != nil {
		return err
	}
	return os.Rename(partial, path)
}
