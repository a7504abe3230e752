// Package chartrepo loads Helm charts from directories and from HTTP and OCI
// repositories, with the credentials of the user's own helm.
package chartrepo

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	repo "helm.sh/helm/v4/pkg/repo/v1"

	"github.com/fluxguard/fluxguard/internal/diff/source/fileset"
	"github.com/fluxguard/fluxguard/internal/parallel"
)

// maxDependencyDepth ends charts that depend on each other through file://.
const maxDependencyDepth = 10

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
	TLS                 TLS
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
	cacheDir string
	hosts    hosts
	indexes  parallel.Memo[string, *repo.IndexFile]
	archives parallel.Memo[Ref, []byte]
}

// New returns a client that keeps downloads in cacheDir, unless that is empty.
func New(cacheDir string) *Client { return &Client{cacheDir: cacheDir} }

// Load reads a chart's directory or archive, without some hidden paths, and fetches
// the dependencies that are not in its charts/ directory.
func (c *Client) Load(ctx context.Context, path string, hidden ...string) (*chart.Chart, error) {
	return c.load(ctx, path, hidden, 0)
}

func loadWithout(path string, hidden []string) (*chart.Chart, error) {
	loaded, err := loader.Load(path)
	if err != nil || len(hidden) == 0 {
		return loaded, err
	}
	var files []*archive.BufferedFile
	for _, file := range loaded.Raw {
		if !slices.ContainsFunc(hidden, func(dir string) bool { return fileset.Within(dir, filepath.Join(path, file.Name)) }) {
			files = append(files, &archive.BufferedFile{Name: file.Name, Data: file.Data})
		}
	}
	return loader.LoadFiles(files)
}

func (c *Client) load(ctx context.Context, path string, hidden []string, depth int) (*chart.Chart, error) {
	if depth > maxDependencyDepth {
		return nil, fmt.Errorf("dependencies nest more than %d deep", maxDependencyDepth)
	}
	loaded, err := loadWithout(path, hidden)
	if err != nil {
		return nil, fmt.Errorf("chart %s: %w", path, err)
	}
	for _, dependency := range loaded.Metadata.Dependencies {
		if slices.ContainsFunc(loaded.Dependencies(), func(sub *chart.Chart) bool { return sub.Name() == dependency.Name }) {
			continue
		}
		var sub *chart.Chart
		if dir, local := strings.CutPrefix(dependency.Repository, "file://"); local {
			sub, err = c.load(ctx, filepath.Join(path, dir), hidden, depth+1)
		} else {
			version := cmp.Or(lockedVersion(loaded, dependency.Name), dependency.Version)
			sub, err = c.Fetch(ctx, Ref{Repository: dependency.Repository, Name: dependency.Name, Version: version})
		}
		if err != nil {
			return nil, fmt.Errorf("dependency %s: %w", dependency.Name, err)
		}
		loaded.AddDependency(sub)
	}
	return loaded, nil
}

func lockedVersion(c *chart.Chart, name string) string {
	if c.Lock != nil {
		for _, locked := range c.Lock.Dependencies {
			if locked.Name == name {
				return locked.Version
			}
		}
	}
	return ""
}

// Fetch loads a chart from a repository.
func (c *Client) Fetch(ctx context.Context, ref Ref) (loaded *chart.Chart, err error) {
	packed, err := c.archives.Get(ref, func() ([]byte, error) { return c.fetchArchive(ctx, ref) })
	if err == nil {
		loaded, err = loader.LoadArchive(bytes.NewReader(packed))
	}
	if err != nil {
		return nil, fmt.Errorf("chart %s: %w", ref, err)
	}
	return loaded, nil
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
