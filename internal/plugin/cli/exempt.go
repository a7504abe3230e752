package cli

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/fluxguard/fluxguard/internal/plugin/exempt"
	"github.com/fluxguard/fluxguard/pkg/guard"
)

type exemptFlags struct {
	targets
	write   writeFlags
	expiry  expiryFlags
	options exempt.Options
	undo    bool
}

func newExemptCommand(s *session) *cobra.Command {
	f := &exemptFlags{}
	cmd := &cobra.Command{
		Use:   "exempt TARGET... --for DURATION -m REASON",
		Short: "Let one workload, Kustomization or HelmRelease deploy during a freeze",
		Long: templates.LongDesc(`
			Deploy a fix during a scheduled Freeze, or while a Namespace is locked. Flux updates the target, and the other workloads stay frozen. Other objects of the same manager, such as ConfigMaps, deploy too: --dry-run lists them. When the exemption expires, the freeze applies again.

			You need the RBAC verb override on locks.fluxguard.io. An exemption lifts neither a lock on the object itself nor a ban.`),
		Example: templates.Examples(`
			# Push the fix, and then let it deploy
			kubectl fluxguard exempt deploy/web -n prod --for 30m -m "INC-4211: cart corruption"

			# End the exemption early
			kubectl fluxguard exempt deploy/web -n prod --undo`),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, s, args) },
	}
	f.addFlags(cmd)
	f.write.addFlags(cmd)
	f.expiry.addFlags(cmd)
	flags := cmd.Flags()
	flags.Lookup("for").Usage = "Expire after this long, such as 30m or 2h, and within 30 days"
	flags.StringVarP(&f.options.Reason, "message", "m", "", fmt.Sprintf("The reason, in up to %d characters; the history records it", guard.MaxReasonLength))
	flags.DurationVar(&f.options.Timeout, "timeout", time.Minute, "How long to wait for Flux to resume; 0 does not wait")
	flags.BoolVar(&f.undo, "undo", false, "End the exemption")
	for _, setting := range []string{"message", "for", "until"} {
		cmd.MarkFlagsMutuallyExclusive("undo", setting)
	}
	return cmd
}

func (f *exemptFlags) parse(cmd *cobra.Command) (err error) {
	switch f.options.Expires, err = f.expiry.resolve(cmd, time.Now()); {
	case err != nil || f.undo:
		return err
	case f.options.Expires.IsZero() || time.Until(f.options.Expires) > guard.MaxExemption+time.Second:
		return errors.New("an exemption must expire, within 30 days: add --for 30m")
	case strings.TrimSpace(f.options.Reason) == "":
		return errors.New("an exemption needs a reason: add -m")
	}
	return checkLength("--message", f.options.Reason)
}

func (f *exemptFlags) run(cmd *cobra.Command, s *session, args []string) error {
	if err := f.parse(cmd); err != nil {
		return err
	}
	c, out, err := f.write.connect(s)
	if err != nil {
		return err
	}
	return f.each(cmd.Context(), c, args, func(obj *unstructured.Unstructured) error {
		if f.undo {
			return out.print(exempt.Undo(cmd.Context(), c.Cluster, obj))
		}
		return out.print(exempt.Exempt(cmd.Context(), c.Cluster, obj, f.options))
	})
}
