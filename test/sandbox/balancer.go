package sandbox

import (
	"context"
	"io"
	"net"
	"slices"
)

// startBalancer stands in for the Service: each new connection goes to the next ready replica, and
// stays there until either side closes it.
func (s *Sandbox) startBalancer(ctx context.Context) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", s.WebhookAddress)
	if err != nil {
		return err
	}
	s.closeOnStop(listener)
	ctx = context.WithoutCancel(ctx)
	go func() {
		for turn := 0; ; turn++ {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			first := turn % len(s.Replicas)
			go forward(ctx, conn, slices.Concat(s.Replicas[first:], s.Replicas[:first]))
		}
	}()
	return nil
}

func forward(ctx context.Context, conn net.Conn, replicas []*Replica) {
	defer conn.Close()
	for _, replica := range replicas {
		if !replica.ready.Load() {
			continue
		}
		if backend, err := new(net.Dialer).DialContext(ctx, "tcp", replica.Address); err == nil {
			go pipe(backend, conn)
			pipe(conn, backend)
			return
		}
	}
}

// pipe copies until the source ends, however it ends, and passes that on.
func pipe(to, from net.Conn) {
	_, _ = io.Copy(to, from)
	_ = to.Close()
}
