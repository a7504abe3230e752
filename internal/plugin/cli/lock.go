package cli

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/fluxguard/fluxguard/internal/plugin/lock"
	"github.com/fluxguard/fluxguard/internal/plugin/pin"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// previousRevision is the value of --rollback without one.
const previousRevision = "previous"

type lockFlags struct {
	targets
	write                    writeFlags
	expiry                   expiryFlags
	options                  lock.Options
	imagesOnly               bool
	rollback, rollbackImages string
	extend                   string
	takeOver, yes            bool
}

func newLockCommand(s *session) *cobra.Command {
	f := &lockFlags{}
	cmd := &cobra.Command{
		Use:   "lock TARGET...",
		Short: "Lock a workload, a Flux object or a Namespace, or roll back and lock",
		Long: templates.LongDesc(`
			Lock objects, so that nobody can change or delete them. A lock applies to Flux, to cluster admins, and to you.

			A lock also tells Flux to skip the object, or pauses the object's manager, so that everything else keeps deploying. Kubernetes still replaces Pods, and the autoscaler still scales.`),
		Example: templates.Examples(`
			# Keep a Deployment as it is for two hours
			kubectl fluxguard lock deploy/web -m "INC-4211: cart corruption" --for 2h

			# Give that lock two more hours
			kubectl fluxguard lock deploy/web --extend 2h

			# At the start of your shift, make a colleague's lock yours
			kubectl fluxguard lock deploy/web --take-over

			# Roll back to the last good revision, and lock
			kubectl fluxguard lock deploy/web --rollback

			# Roll back a whole Helm release, and lock it
			kubectl fluxguard lock hr/pay --rollback

			# Take a whole Kustomization back to its last good commit
			kubectl fluxguard lock ks/apps -n flux-system --rollback

			# Keep a Kustomization at its revision, while Flux still corrects its drift
			kubectl fluxguard lock ks/apps -n flux-system --pin

			# See what freezing a Namespace would pause
			kubectl fluxguard lock ns/prod --allow sre-oncall --dry-run=server`),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, s, args) },
	}
	f.addFlags(cmd)
	f.write.addFlags(cmd)
	f.expiry.addFlags(cmd)
	flags := cmd.Flags()
	flags.StringVarP(&f.options.Lock.Reason, "message", "m", "", fmt.Sprintf("The reason, in up to %d characters; every denial quotes it", guard.MaxReasonLength))
	flags.BoolVar(&f.imagesOnly, "images-only", false, "Refuse only image changes and deletion")
	flags.StringSliceVar(&f.options.Lock.Allow, "allow", nil, "Users and groups who may keep working on the object")
	flags.StringVar(&f.rollback, "rollback", "", "Roll back a workload, a HelmRelease's whole release or a whole Kustomization to its last good revision, or to a `REVISION` as in --rollback=3 or --rollback=4f2a9c1")
	flags.Lookup("rollback").NoOptDefVal = previousRevision
	flags.BoolVar(&f.options.Pin, "pin", false, "Keep a Kustomization at the revision that it has applied, while Flux goes on correcting its drift")
	flags.BoolVarP(&f.yes, "yes", "y", false, "Do not ask before a Kustomization is rolled back or pinned")
	flags.StringVar(&f.rollbackImages, "rollback-images", "", "Roll back only a workload's images, to those of an earlier `REVISION`")
	flags.Lookup("rollback-images").NoOptDefVal = previousRevision
	cmd.MarkFlagsMutuallyExclusive("rollback", "rollback-images", "pin")
	flags.BoolVar(&f.options.Lock.NoHold, "no-hold", false, "Do not skip or pause anything in Flux; Flux then stalls if Git changes the object")
	flags.BoolVar(&f.options.Force, "force", false, "Replace another user's lock, which needs the RBAC verb override on locks.fluxguard.io. Also allow a rollback that deletes data, or that needs a missing ConfigMap or Secret")
	flags.DurationVar(&f.options.Timeout, "timeout", lock.IdleTimeout, "How long to wait for an owner that is applying; 0 does not wait. By default, the rollback of a HelmRelease waits for as long as a running upgrade may take")
	flags.StringVar(&f.extend, "extend", "", "Make a lock expire later by this `DURATION`, and change nothing else")
	flags.BoolVar(&f.takeOver, "take-over", false, "Make another user's lock yours, and change nothing else; needs the RBAC verb override on locks.fluxguard.io")
	for _, setting := range []string{"message", "images-only", "allow", "rollback", "rollback-images", "pin", "no-hold", "for", "until"} {
		cmd.MarkFlagsMutuallyExclusive("extend", setting)
		cmd.MarkFlagsMutuallyExclusive("take-over", setting)
	}
	cmd.MarkFlagsMutuallyExclusive("take-over", "extend")
	return cmd
}

func checkLength(flag, value string) error {
	if n := utf8.RuneCountInString(value); n > guard.MaxReasonLength {
		return fmt.Errorf("%s has %d characters, and the limit is %d", flag, n, guard.MaxReasonLength)
	}
	return nil
}

func (f *lockFlags) run(cmd *cobra.Command, s *session, args []string) error {
	extension, err := f.parse(cmd, args)
	if err != nil {
		return err
	}
	c, out, err := f.write.connect(s)
	if err != nil {
		return err
	}
	objects, errs, err := f.resolveAsUser(cmd.Context(), c, args)
	if err != nil {
		return err
	}
	locker, err := lock.NewLocker(cmd.Context(), c.Cluster)
	if err != nil {
		return err
	}
	f.options.Confirm = func(shown *pin.Preview) error { return confirmPin(cmd.Context(), s, shown, f.yes || !c.Writes()) }
	lockOne := func(obj *unstructured.Unstructured) (*verb.Result, error) {
		switch {
		case extension > 0:
			return locker.Extend(cmd.Context(), obj, extension, f.options.Force)
		case f.takeOver:
			return locker.TakeOver(cmd.Context(), obj)
		}
		return locker.Lock(cmd.Context(), obj, f.options)
	}
	// A rollback tells of its steps, and a Namespace's lock is many writes by itself.
	if f.options.RollBackTo != nil || f.options.Pin || slices.ContainsFunc(objects, func(obj *unstructured.Unstructured) bool { return objmeta.IDOf(obj).IsNamespace() }) {
		return c.each(cmd.Context(), objects, errs, func(obj *unstructured.Unstructured) error { return out.print(lockOne(obj)) })
	}
	return out.together(cmd.Context(), objects, errs, lockOne)
}

// parse completes f.options, or returns the duration of --extend.
func (f *lockFlags) parse(cmd *cobra.Command, args []string) (extension time.Duration, err error) {
	if cmd.Flags().Changed("extend") {
		extension, err = parsePeriod(f.extend)
		if err != nil || extension < time.Second {
			return 0, fmt.Errorf("--extend %q is not a positive duration, such as 30m, 2h or 3d", f.extend)
		}
		return extension, nil
	}
	settings := &f.options.Lock
	settings.Scope = guard.ScopeAll
	if f.imagesOnly {
		settings.Scope = guard.ScopeImages
	}
	if settings.Expires, err = f.expiry.resolve(cmd, time.Now()); err != nil {
		return 0, err
	}
	if err := errors.Join(checkLength("--message", settings.Reason), checkLength("--allow", strings.Join(settings.Allow, ","))); err != nil {
		return 0, err
	}
	f.options.HasTimeout = cmd.Flags().Changed("timeout")
	f.options.HasExpiry = cmd.Flags().Changed("for") || cmd.Flags().Changed("until")
	if f.rollback != previousRevision {
		f.options.Revision = f.rollback
	}
	f.options.RollsBackImages = f.rollbackImages != ""
	f.options.RollBackTo, err = parseRevision(cmp.Or(f.rollback, f.rollbackImages), args)
	return 0, err
}

// parseRevision reads --rollback. It returns nil without one, and zero for the previous revision.
func parseRevision(flag string, args []string) (*int64, error) {
	if flag == "" {
		return nil, nil
	}
	if flag != previousRevision {
		number, err := strconv.ParseInt(flag, 10, 64)
		if isHash := regexp.MustCompile(`[0-9a-f]{7}$`).MatchString(flag); err != nil && isHash {
			return new(int64(-1)), nil // Only a Kustomization takes that.
		} else if err != nil || number < 0 {
			return nil, fmt.Errorf("--rollback %q is not a revision: see kubectl rollout history", flag)
		}
		return &number, nil
	}
	for _, arg := range args {
		if _, err := strconv.Atoi(arg); err == nil && strings.Contains(strings.Join(args, ""), "/") {
			return nil, fmt.Errorf("to name a revision, write --rollback=%s", arg)
		}
	}
	return new(int64(0)), nil
}
