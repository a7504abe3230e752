// Package artifact downloads and unpacks what a Flux source publishes.
package artifact

import (
	"cmp"
	"context"
	_ "crypto/sha256" // The digest package offers only algorithms that are linked in.
	_ "crypto/sha512"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/fluxcd/pkg/apis/meta"
	"github.com/fluxcd/pkg/tar"
	"github.com/opencontainers/go-digest"
	"k8s.io/client-go/rest"
)

const (
	// MaxSize bounds an archive, and also what it expands to.
	MaxSize = 512 << 20
	// MaxFiles bounds the entries of an archive.
	MaxFiles = 200_000

	directTimeout   = 2 * time.Second
	downloadTimeout = 2 * time.Minute
)

// Fetcher downloads artifacts: directly where their Service is in reach, and
// otherwise through a port-forward.
type Fetcher struct {
	client *http.Client
}

// NewFetcher returns a Fetcher that forwards through the given API server.
func NewFetcher(config *rest.Config) *Fetcher {
	throughAPIServer := func(ctx context.Context, _, address string) (net.Conn, error) { return forward(ctx, config, address) }
	dial := race((&net.Dialer{Timeout: directTimeout}).DialContext, throughAPIServer)
	return &Fetcher{&http.Client{
		Timeout:   downloadTimeout,
		Transport: &http.Transport{DialContext: dial, IdleConnTimeout: 30 * time.Second},
	}}
}

// Fetch unpacks an artifact into dir, once its digest has been verified.
func (f *Fetcher) Fetch(ctx context.Context, artifact meta.Artifact, dir string) error {
	want, err := digest.Parse(artifact.Digest)
	if err != nil {
		return fmt.Errorf("digest %q: %w", artifact.Digest, err)
	}
	archive, err := os.CreateTemp("", "fluxguard-artifact-")
	if err != nil {
		return err
	}
	defer func() { _, _ = archive.Close(), os.Remove(archive.Name()) }()

	digester := want.Algorithm().Digester()
	if err := f.download(ctx, artifact.URL, io.MultiWriter(archive, digester.Hash())); err != nil {
		return err
	}
	if got := digester.Digest(); got != want {
		return fmt.Errorf("the download has digest %s, but the source says %s", got, want)
	}
	if _, err := archive.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return unpack(archive, dir)
}

func (f *Fetcher) download(ctx context.Context, url string, to io.Writer) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	response, err := f.client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("GET %s: %s", url, response.Status)
	}
	size := response.ContentLength
	if size <= MaxSize {
		size, err = io.Copy(to, io.LimitReader(response.Body, MaxSize+1))
	}
	if size > MaxSize {
		return fmt.Errorf("the archive is larger than the limit of %d MiB", MaxSize>>20)
	}
	return err
}

func unpack(archive io.Reader, dir string) error {
	var files int
	var tooMany error
	skip := func(string, os.FileInfo) bool {
		if files++; files > MaxFiles {
			tooMany = fmt.Errorf("more than the limit of %d files", MaxFiles)
		}
		return tooMany != nil
	}
	err := tar.Untar(archive, dir, tar.WithMaxUntarSize(MaxSize), tar.WithSkipSymlinks(), tar.WithFilter(skip))
	if err := cmp.Or(err, tooMany); err != nil {
		return fmt.Errorf("refusing the archive: %w", err)
	}
	return nil
}
