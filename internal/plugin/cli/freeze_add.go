package cli

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/plugin/freeze"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/pkg/guard"
)

type freezeAddFlags struct {
	write      writeFlags
	spec       v1alpha1.FreezeSpec
	dates      v1alpha1.DateSpan
	namespaces string
	imagesOnly bool
	timeout    time.Duration
}

func newFreezeAddCommand(s *session) *cobra.Command {
	f := &freezeAddFlags{}
	cmd := &cobra.Command{
		Use:   "add NAME --namespace-selector SELECTOR",
		Short: "Schedule a freeze",
		Long: templates.LongDesc(`
			Freeze some Namespaces every week, or between two dates. Flux is paused two minutes before each window, and resumes at its end.

			The command names the selected Namespaces, the managers that the Freeze cannot pause, and the managers elsewhere that will wait. If a Freeze of that name exists, the command replaces it.`),
		Example: templates.Examples(`
			# Weekends and nights
			kubectl fluxguard freeze add off-hours --namespace-selector tier=prod --time-zone Europe/Berlin --weekly 'Fri 16:00-Mon 08:00' --weekly 'Mon-Thu 18:00-08:00' -m "nobody is on call"

			# Print a Freeze for the end of the year, to commit it
			kubectl fluxguard freeze add year-end --namespace-selector tier=prod --time-zone UTC --from 2030-12-20 --to '2031-01-06 8:00' --dry-run=client -o yaml`),
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return f.run(cmd, s, args[0]) },
	}
	f.write.addFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&f.namespaces, "namespace-selector", "", "Freeze the Namespaces with these labels")
	flags.StringArrayVar(&f.spec.Weekly, "weekly", nil, "A `SPAN` such as 'Fri 16:00-Mon 08:00', 'Mon-Thu 18:00-08:00' or Sat,Sun; repeat it for more")
	flags.StringVar(&f.dates.From, "from", "", "The `TIME` at which a single window starts, such as 2030-12-20T18:00")
	flags.StringVar(&f.dates.To, "to", "", "The `TIME` at which that window ends; a date alone is the start of that day")
	flags.StringVar(&f.spec.TimeZone, "time-zone", "", "The `ZONE` of the spans and of times without an offset, such as Europe/Berlin")
	flags.StringVarP(&f.spec.Reason, "message", "m", "", fmt.Sprintf("The reason, in up to %d characters; every denial quotes it", guard.MaxReasonLength))
	flags.BoolVar(&f.imagesOnly, "images-only", false, "Let people change everything in a workload except its images")
	flags.StringSliceVar(&f.spec.Allow, "allow", nil, "Users and groups who may keep working")
	flags.DurationVar(&f.timeout, "timeout", 30*time.Second, "How long to wait for the webhook to enforce the Freeze; 0 does not wait")
	cmd.MarkFlagsRequiredTogether("from", "to")
	cmd.MarkFlagsOneRequired("weekly", "from")
	return cmd
}

func parseNamespaceSelector(flag string) (*metav1.LabelSelector, error) {
	// A LabelSelector has no != of its own.
	selector, err := metav1.ParseToLabelSelector(regexp.MustCompile(`!=\s*([^,\s]*)`).ReplaceAllString(flag, " notin ($1)"))
	if err != nil {
		return nil, fmt.Errorf("--namespace-selector: %w", err)
	}
	return selector, nil
}

func (f *freezeAddFlags) run(cmd *cobra.Command, s *session, name string) (err error) {
	if strings.TrimSpace(f.namespaces) == "" {
		return errors.New("say which Namespaces to freeze, such as --namespace-selector tier=prod, or for one Namespace --namespace-selector kubernetes.io/metadata.name=NAME")
	}
	if f.spec.NamespaceSelector, err = parseNamespaceSelector(f.namespaces); err != nil {
		return err
	}
	if err := checkLength("--message", f.spec.Reason); err != nil {
		return err
	}
	if cmd.Flags().Changed("from") {
		f.spec.Dates = []v1alpha1.DateSpan{f.dates}
	}
	if f.imagesOnly {
		f.spec.Scope = string(guard.ScopeImages)
	}
	resource, parsed, err := freeze.New(name, f.spec)
	if err != nil {
		return err
	}
	if f.write.mode() == verb.DryRunClient {
		result := &verb.Result{Object: resource, Action: "created"}
		freeze.WarnIfItStaysShut(result, parsed)
		return f.write.printWithoutCluster(s, result)
	}
	c, out, err := f.write.connect(s)
	if err != nil {
		return err
	}
	return out.print(freeze.Add(cmd.Context(), c.Cluster, resource, parsed, f.timeout))
}
