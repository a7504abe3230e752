package artifact

import (
	"context"
	"os"
	"path/filepath"
	"strconv"
	"sync"
)

// Store unpacks each artifact once, however many managers share it. It is safe for concurrent use.
type Store struct {
	fetcher *Fetcher

	mu sync.Mutex
	// root is made on first use.
	root     string
	byDigest map[string]func() (string, error)
}

// NewStore returns an empty store. Close it when done.
func NewStore(fetcher *Fetcher) *Store {
	return &Store{fetcher: fetcher, byDigest: map[string]func() (string, error){}}
}

// Dir returns the directory with an artifact's files. Its path has no symbolic link.
// A download that failed is not tried again.
func (s *Store) Dir(ctx context.Context, artifact Artifact) (string, error) {
	unpack, err := s.unpacker(ctx, artifact)
	if err != nil {
		return "", err
	}
	return unpack()
}

func (s *Store) unpacker(ctx context.Context, artifact Artifact) (func() (string, error), error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.root == "" {
		dir, err := os.MkdirTemp("", "fluxguard-")
		if err != nil {
			return nil, err
		}
		if s.root, err = filepath.EvalSymlinks(dir); err != nil {
			return nil, err
		}
	}
	if s.byDigest[artifact.Digest] == nil {
		dir := filepath.Join(s.root, strconv.Itoa(len(s.byDigest)))
		s.byDigest[artifact.Digest] = sync.OnceValues(func() (string, error) { return dir, s.fetcher.Fetch(ctx, artifact, dir) })
	}
	return s.byDigest[artifact.Digest], nil
}

// Close removes what was unpacked.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return os.RemoveAll(s.root)
}
