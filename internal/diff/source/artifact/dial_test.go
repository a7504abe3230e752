package artifact

import (
	"context"
	"errors"
	"net"
	"testing"

	"github.com/fluxguard/fluxguard/test/must"
)

func TestNeitherWayWaitsForTheOther(t *testing.T) {
	conn, _ := net.Pipe()
	open := func(context.Context, string, string) (net.Conn, error) { return conn, nil }
	refused := func(context.Context, string, string) (net.Conn, error) { return nil, errors.New("refused") }
	silent := func(ctx context.Context, _, _ string) (net.Conn, error) {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	for _, ways := range [][2]dialFunc{{open, silent}, {silent, open}, {refused, open}, {open, refused}} {
		if got, err := race(ways[0], ways[1])(t.Context(), "tcp", "source:80"); got != conn {
			t.Errorf("got %v, %v", got, err)
		}
	}
	_, err := race(refused, refused)(t.Context(), "tcp", "source:80")
	must.Error(t, err, "not reachable directly (refused), nor through a port-forward: refused")
}
