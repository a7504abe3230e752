package sandbox

import (
	"context"
	"path/filepath"
)

// Guest is a program that a test brings along, such as one of Flux's controllers.
type Guest struct {
	Path      string
	Args, Env []string
	// ReadyURL answers 200 once it serves.
	ReadyURL string
}

// StartGuest runs a program until Stop. It returns, once that is ready, a reader of its log.
func (s *Sandbox) StartGuest(ctx context.Context, guest Guest) (log func() string, err error) {
	dir, name := filepath.Split(guest.Path)
	p, err := s.spawnFrom(dir, name, name, guest.Env, guest.Args)
	if err != nil {
		return nil, err
	}
	err = s.awaitProcess(ctx, p, func(ctx context.Context) error { return probe(ctx, guest.ReadyURL) })
	return func() string { return s.log(name) }, err
}

// ReserveAddress returns a free loopback address that no other sandbox will take.
func (s *Sandbox) ReserveAddress(ctx context.Context) (address string, err error) {
	err = s.reserve(ctx, &address)
	return address, err
}
