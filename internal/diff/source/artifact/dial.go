package artifact

import (
	"context"
	"fmt"
	"net"
	"time"
)

// headStart spares the API server a port-forward where the direct way is open. Where it is not,
// a NetworkPolicy or a name server may say nothing at all, so nothing waits for its failure.
const headStart = 50 * time.Millisecond

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

type attempt struct {
	conn net.Conn
	err  error
}

// race returns the connection of whichever way gives one first.
func race(direct, forwarded dialFunc) dialFunc {
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		try := func(dial dialFunc) chan attempt {
			outcome := make(chan attempt)
			go func() {
				conn, err := dial(ctx, network, address)
				select {
				case outcome <- attempt{conn, err}:
				case <-ctx.Done():
					if err == nil {
						_ = conn.Close() // It lost, and was never used.
					}
				}
			}()
			return outcome
		}

		var first, second attempt
		var secondOutcome chan attempt
		firstOutcome, start := try(direct), time.NewTimer(headStart)
		for first.err == nil || second.err == nil {
			select {
			case <-ctx.Done():
				return nil, ctx.Err()
			case <-start.C:
				secondOutcome = try(forwarded)
			case first = <-firstOutcome:
				if first.err == nil {
					return first.conn, nil
				}
				if secondOutcome == nil {
					start.Reset(0)
				}
			case second = <-secondOutcome:
				if second.err == nil {
					return second.conn, nil
				}
			}
		}
		return nil, fmt.Errorf("not reachable directly (%w), nor through a port-forward: %w", first.err, second.err)
	}
}
