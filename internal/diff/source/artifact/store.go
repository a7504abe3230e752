package artifact

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync"

	"github.com/fluxcd/pkg/apis/meta"

	"github.com/fluxguard/fluxguard/internal/parallel"
)

// Store unpacks each artifact once, however many managers share it. It is safe for concurrent use.
type Store struct {
	fetcher *Fetcher
	// dirs has the directory of each digest, and scratch the temporary directories that Close removes.
	dirs    parallel.Memo[string, string]
	mu      sync.Mutex
	scratch []string
}

// NewStore returns an empty store. Close it when done.
func NewStore(fetcher *Fetcher) *Store { return &Store{fetcher: fetcher} }

// Dir returns the directory with an artifact's files. Its path has no symbolic link.
// A download that failed is not tried again.
func (s *Store) Dir(ctx context.Context, artifact meta.Artifact) (string, error) {
	return s.dirs.Get(artifact.Digest, func() (string, error) {
		dir, err := os.MkdirTemp("", "fluxguard-")
		if err != nil {
			return "", err
		}
		s.mu.Lock()
		s.scratch = append(s.scratch, dir)
		s.mu.Unlock()
		if err := s.fetcher.Fetch(ctx, artifact, dir); err != nil {
			return "", err
		}
		return filepath.EvalSymlinks(dir)
	})
}

// Close removes what was unpacked.
func (s *Store) Close() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, dir := range s.scratch {
		err = errors.Join(err, os.RemoveAll(dir))
	}
	return err
}
