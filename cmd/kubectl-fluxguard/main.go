// Command kubectl-fluxguard is fluxguard's kubectl plugin.
package main

import (
	"context"
	"math"
	"os"
	"os/signal"
	"syscall"

	_ "k8s.io/client-go/plugin/pkg/client/auth/oidc"

	"github.com/fluxguard/fluxguard/internal/heap"
	"github.com/fluxguard/fluxguard/internal/plugin/cli"
)

func main() {
	cli.ServeIfWorker()
	if !heap.IsTunedByUser() {
		heap.StartLazily(100, math.MaxInt64)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// The first signal lets a command clean up; a second one ends it at once.
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx, os.Args[1:]))
}
