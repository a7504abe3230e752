package sandbox

import (
	"context"
	"io"
	"path/filepath"
)

// Guest is a program that a test brings along, such as one of Flux's controllers.
type Guest struct {
	Path      string
	Args, Env []string
	// ReadyURL answers 200 once it serves.
	ReadyURL string
}

// StartGuest runs a program until Stop, or until it is closed. It returns once that is ready.
func (s *Sandbox) StartGuest(ctx context.Context, guest Guest) (io.Closer, error) {
	dir, name := filepath.Split(guest.Path)
	p, err := s.spawnFrom(dir, name, name, guest.Env, guest.Args)
	if err != nil {
		return nil, err
	}
	return p, s.awaitProcess(ctx, p, func(ctx context.Context) error { return probe(ctx, guest.ReadyURL) })
}

// GuestLog returns all that a guest has written.
func (s *Sandbox) GuestLog(program string) string { return s.log(program) }

// ReserveAddress returns a free loopback address that no other sandbox will take.
func (s *Sandbox) ReserveAddress(ctx context.Context) (address string, err error) {
	err = s.reserve(ctx, &address)
	return address, err
}
