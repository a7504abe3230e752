package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/plugin/lock"
	"github.com/fluxguard/fluxguard/internal/plugin/poison"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

type poisonAddFlags struct {
	write      writeFlags
	expiry     expiryFlags
	spec       v1alpha1.PoisonImageSpec
	options    poison.AddOptions
	namespaces string
	images     imagesFlag
	yes        bool
}

func newPoisonAddCommand(s *session) *cobra.Command {
	f := &poisonAddFlags{}
	cmd := &cobra.Command{
		Use:   "add IMAGE... [-f FILE]",
		Short: "Ban images, and show what uses them",
		Long: templates.LongDesc(`
			Ban images. The webhook then refuses every write that introduces a banned image. The command returns once the ban is enforced.

			IMAGE is a repository alone (every tag), or one with :TAG, :GLOB or @DIGEST. VENDOR/* is every repository under a prefix. Workloads that already run the image keep running, and you can still scale, fix and delete them.`),
		Example: templates.Examples(`
			# Ban one tag, and the digests that Pods report for it
			kubectl fluxguard poison add ghcr.io/acme/web:1.4.2 -m "corrupts the cart table"

			# Ban a range, and lock the images of the workloads that use the repository
			kubectl fluxguard poison add ghcr.io/acme/web --semver '>=1.4.0 <1.4.3' --lock

			# Ban a tag, and have image automation commit the best remaining tag
			kubectl fluxguard poison add ghcr.io/acme/web:1.4.2 --exclude

			# Ban every repository of a vendor, also in mirrors
			kubectl fluxguard poison add 'vendor/*' --any-registry

			# Ban every image in an advisory
			kubectl fluxguard poison add -f advisory.txt -m CVE-2030-1234

			# Print the ban as a PoisonImage, to commit it for every cluster
			kubectl fluxguard poison add 'ghcr.io/acme/web:1.4.*' --dry-run=client -o yaml`),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, s, args) },
	}
	f.write.addFlags(cmd)
	f.expiry.addFlags(cmd)
	f.images.addFlag(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&f.spec.AnyRegistry, "any-registry", false, "Match the repository's path at the end of any reference, so also in mirrors")
	flags.BoolVarP(&f.yes, "yes", "y", false, "Do not ask before a ban of many repositories, or before image automation may commit another tag")
	flags.StringVarP(&f.spec.Reason, "message", "m", "", fmt.Sprintf("The reason, in up to %d characters; every denial quotes it", guard.MaxReasonLength))
	flags.StringVar(&f.spec.Semver, "semver", "", "Ban only the tags in this range")
	flags.BoolVar(&f.options.Exclude, "exclude", false, "Also keep image automation from selecting the image; it then commits the best remaining tag, which may be an older one")
	flags.BoolVar(&f.spec.Strict, "strict", false, "Also refuse replacement Pods, so that workloads with the image lose their Pods over time")
	flags.StringVar(&f.namespaces, "namespace-selector", "", "Ban the image only in the Namespaces with these labels")
	flags.BoolVar(&f.options.Lock, "lock", false, "Lock the images of the workloads that use the repository, so that the other objects of their managers keep deploying")
	flags.DurationVar(&f.options.Timeout, "timeout", 30*time.Second, "How long to wait for each ban to be enforced; 0 does not wait")
	return cmd
}

func (f *poisonAddFlags) run(cmd *cobra.Command, s *session, args []string) error {
	expires, err := f.expiry.resolve(cmd, time.Now())
	if err != nil {
		return err
	}
	if !expires.IsZero() {
		f.spec.Expires = &metav1.Time{Time: expires}
	}
	given := cmd.Flags().Changed
	f.options.Keep = poison.Keep{Reason: !given("message"), Strict: !given("strict"), Expiry: !given("for") && !given("until")}
	if f.namespaces != "" {
		if f.spec.NamespaceSelector, err = parseNamespaceSelector(f.namespaces); err != nil {
			return err
		}
	}
	images, err := f.images.read(s, args, f.spec)
	if err != nil {
		return err
	}
	f.spec.ExcludeFromAutomation = f.options.Exclude
	entries, err := poison.NewEntries(f.spec, images)
	if err != nil {
		return err
	}
	if f.write.mode() == verb.DryRunClient {
		results := make([]*verb.Result, len(entries))
		for i, entry := range entries {
			results[i] = &verb.Result{Object: entry.Resource, Action: "created"}
		}
		return f.write.printWithoutCluster(s, results...)
	}
	return f.ban(cmd.Context(), s, entries)
}

func (f *poisonAddFlags) ban(ctx context.Context, s *session, entries []poison.Entry) error {
	c, out, err := f.write.connect(s)
	if err != nil {
		return err
	}
	f.options.Confirm = func(concerns []string) error {
		for _, line := range concerns {
			s.tell("%s", line)
		}
		if c.Writes() && !f.yes && !s.confirm(ctx, "Ban?") {
			return errors.New("nothing was banned")
		}
		return nil
	}
	for _, entry := range entries {
		entry.Resource.Spec.ExcludeFromAutomation = false // It is set once the user has seen what the policies select instead.
	}
	added, err := poison.Add(ctx, c.Cluster, entries, f.options)
	var toLock []*unstructured.Unstructured
	locks := map[objmeta.ID]guard.Lock{}
	for _, one := range added {
		err = cmp.Or(err, out.print(one.Result, nil))
		for _, obj := range one.ToLock {
			if _, isTaken := locks[objmeta.IDOf(obj)]; !isTaken {
				toLock, locks[objmeta.IDOf(obj)] = append(toLock, obj), one.Lock
			}
		}
	}
	if err != nil {
		return err
	}
	// The locks come first, since the user may decline the exclusion.
	if err := lockUsers(ctx, c, out, toLock, locks); err != nil || !f.options.Exclude {
		return err
	}
	return f.exclude(ctx, s, c, out, entries)
}

func lockUsers(ctx context.Context, c *cluster, out *resultPrinter, toLock []*unstructured.Unstructured, locks map[objmeta.ID]guard.Lock) error {
	if len(toLock) == 0 {
		return nil
	}
	locker, err := lock.NewLocker(ctx, c.Cluster)
	if err != nil {
		return err
	}
	return out.together(ctx, toLock, nil, func(obj *unstructured.Unstructured) (*verb.Result, error) {
		return locker.Lock(ctx, obj, lock.Options{Lock: locks[objmeta.IDOf(obj)], Timeout: lock.IdleTimeout})
	})
}

func (f *poisonAddFlags) exclude(ctx context.Context, s *session, c *cluster, out *resultPrinter, entries []poison.Entry) error {
	confirm := func(changes []string) error {
		for _, line := range changes {
			s.tell("%s", line)
		}
		if !f.yes && !s.confirm(ctx, "Go on?") {
			return errors.New("you have declined")
		}
		return nil
	}
	for _, entry := range entries {
		if err := out.print(poison.Exclude(ctx, c.Cluster, entry.Resource, max(f.options.Timeout, 2*time.Minute), confirm)); err != nil {
			return err
		}
	}
	return nil
}

// imagesFlag is -f.
type imagesFlag []string

func (f *imagesFlag) addFlag(cmd *cobra.Command) {
	cmd.Flags().StringArrayVarP((*[]string)(f), "filename", "f", nil, "A `FILE` with one image a line, in which # starts a comment; - is standard input")
}

// read returns the arguments, and then the images of each file.
func (f imagesFlag) read(s *session, args []string, spec v1alpha1.PoisonImageSpec) ([]string, error) {
	if len(args)+len(f) == 0 {
		return nil, errors.New("name an image, or a file of them with -f")
	}
	for _, name := range f {
		source := s.In
		if name != "-" {
			file, err := os.Open(name)
			if err != nil {
				return nil, err
			}
			defer file.Close()
			source = file
		}
		listed, err := poison.ReadList(source, spec)
		if err != nil {
			return nil, fmt.Errorf("-f %s: %w. Nothing was changed", name, err)
		}
		args = append(args, listed...)
	}
	return args, nil
}
