// Package server is the webhook process: admission transport, health and
// metrics, around the rules of pkg/guard.
package server

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/fluxguard/fluxguard/internal/config"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/internal/version"
)

type options struct {
	kubeconfig, configFile, certDir               string
	webhookAddress, healthAddress, metricsAddress string
	shutdownDelay                                 time.Duration
	modes                                         config.Modes
	scalers, restorers                            []string
	defaultServiceAccount, notifyAddress          string
	ownAllKinds, protectData, profiling           bool

	// webhookHost and webhookPort are what validate makes of webhookAddress.
	webhookHost string
	webhookPort int
}

// validate finds what would otherwise fail only after the first lines of the log, or never.
func (o *options) validate() error {
	for _, pattern := range slices.Concat(o.scalers, o.restorers) {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("user pattern %q: %w", pattern, err)
		}
	}
	var errs [3]error
	o.webhookHost, o.webhookPort, errs[0] = parseAddress("webhook", o.webhookAddress)
	_, _, errs[1] = parseAddress("health", o.healthAddress)
	_, _, errs[2] = parseAddress("metrics", o.metricsAddress)
	if err := cmp.Or(errs[:]...); err != nil {
		return err
	}
	if address, err := url.Parse(o.notifyAddress); o.notifyAddress != "" && (err != nil || address.Host == "" || !strings.HasPrefix(address.Scheme, "http")) {
		return fmt.Errorf("--notify-address %q is not an http or https URL", o.notifyAddress)
	}
	if o.shutdownDelay < 0 {
		return errors.New("--shutdown-delay must not be negative")
	}
	return nil
}

func parseAddress(flag, address string) (host string, port int, err error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil || resolved.Port == 0 {
		return "", 0, fmt.Errorf("--%s-address %q is not [HOST]:PORT", flag, address)
	}
	host, _, err = net.SplitHostPort(address)
	return host, resolved.Port, err
}

// NewCommand returns the webhook's command line.
func NewCommand() *cobra.Command {
	o := &options{modes: config.Modes{}}
	cmd := &cobra.Command{
		Use:           "webhook",
		Short:         "fluxguard's validating admission webhook",
		Version:       version.String(),
		Args:          cobra.NoArgs,
		SilenceUsage:  true,
		SilenceErrors: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := o.validate(); err != nil {
				return err
			}
			log := slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), nil))
			klog.SetSlogLogger(log)
			ctrllog.SetLogger(logr.FromSlogHandler(log.Handler()))
			if err := run(cmd.Context(), o, log); err != nil {
				return errors.New(text.Fold(err.Error())) // YAML's errors take several lines
			}
			return nil
		},
	}

	flags := cmd.Flags()
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "kubeconfig to use outside a cluster")
	flags.StringVar(&o.configFile, "config", "", "file with further tools and kinds")
	flags.StringVar(&o.certDir, "cert-dir", "/etc/fluxguard/tls", "directory of tls.crt and tls.key, which are reloaded when they change")
	flags.StringVar(&o.webhookAddress, "webhook-address", ":9443", "address for admission reviews")
	flags.StringVar(&o.healthAddress, "health-address", ":8081", "address for /healthz and /readyz")
	flags.StringVar(&o.metricsAddress, "metrics-address", ":8080", "address for /metrics")
	flags.StringVar(&o.notifyAddress, "notify-address", "", "URL of Flux's notification-controller; empty sends no notifications")
	flags.BoolVar(&o.profiling, "profiling", false, "serve /debug/pprof on the metrics address")
	flags.DurationVar(&o.shutdownDelay, "shutdown-delay", 5*time.Second, "how long to keep serving after SIGTERM")
	flags.Var(o.modes, "mode", "enforce, warn or off, for every rule or for one of lock, poison, owner, release and protect")
	flags.StringSliceVar(&o.scalers, "scalers",
		[]string{"system:serviceaccount:*:keda-operator", "system:serviceaccount:*:flagger", "system:serviceaccount:*:argo-rollouts"},
		"patterns of users who may scale a locked workload")
	flags.StringSliceVar(&o.restorers, "restorers", []string{"system:serviceaccount:velero:velero", "system:serviceaccount:velero:velero-server"},
		"patterns of users whose creates are only warned about")
	flags.StringVar(&o.defaultServiceAccount, "default-service-account", "default", "an account that always counts as that of a manager without serviceAccountName; any other is recognised by itself")
	flags.BoolVar(&o.ownAllKinds, "owner-all-kinds", false, "judge a Helm release's claims on every kind, to match the owner-all-kinds component")
	flags.BoolVar(&o.protectData, "protect-data", true, "have managers leave data behind; false matches the no-protect-data component")
	return cmd
}
