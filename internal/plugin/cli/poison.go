package cli

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/match"
	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/internal/plugin/poison"
)

func newPoisonCommand(s *session) *cobra.Command {
	return newParentCommand("poison", "Ban images from the cluster", newPoisonAddCommand(s), newPoisonRemoveCommand(s), newPoisonListCommand(s))
}

func newPoisonRemoveCommand(s *session) *cobra.Command {
	var write writeFlags
	var images imagesFlag
	cmd := &cobra.Command{
		Use:   "remove IMAGE|NAME... [-f FILE]",
		Short: "Lift the ban on images",
		Example: templates.Examples(`
			# Lift every ban of this image, however the image is spelled
			kubectl fluxguard poison remove ghcr.io/acme/web:1.4.2

			# Lift the bans of an advisory
			kubectl fluxguard poison remove -f advisory.txt`),
		RunE: func(cmd *cobra.Command, args []string) error {
			args, err := images.read(s, args, v1alpha1.PoisonImageSpec{})
			if err != nil {
				return err
			}
			c, out, err := write.connect(s)
			if err != nil {
				return err
			}
			results, err := poison.Remove(cmd.Context(), c.Cluster, args)
			for _, result := range results {
				err = out.print(result, err)
			}
			return err
		},
	}
	write.addFlags(cmd)
	images.addFlag(cmd)
	cmd.Flags().Bool("any-registry", false, "Has no effect: the bans of an image are lifted whether or not they are for any registry")
	return cmd
}

func newPoisonListCommand(s *session) *cobra.Command {
	var format reportFormat
	var contexts contextsFlag
	var running bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List banned images, or what still runs them",
		Long: templates.LongDesc(`
			List the bans. With --running, list each workload that runs or is about to run a banned image, in all namespaces unless you name one. The exit code is then 0 if there is no such workload, 1 if there is one, and 2 if something could not be read.`),
		Example: templates.Examples(`
			kubectl fluxguard poison list -o wide

			# Does anything still run a banned image?
			kubectl fluxguard poison list --running

			# Has the ban reached both clusters?
			kubectl fluxguard poison list --contexts prod-eu,prod-us`),
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if running {
				cmd.Annotations = exitsLikeDiff()
				return listRunning(cmd.Context(), s, contexts, format)
			}
			answers, err := askEach(cmd.Context(), s, contexts, func(c *cluster) (*v1alpha1.PoisonImageList, error) { return listPoison(cmd.Context(), c) })
			switch {
			case err != nil:
				return err
			case format.structured() && len(contexts) == 0:
				return format.encode(s.Out, answers[0].Report)
			case format.structured():
				err = format.encode(s.Out, report[answer[v1alpha1.PoisonImageList]]{Items: answers})
			default:
				err = printPoison(s, answers, format.wide())
			}
			if err == nil && anyUnanswered(answers) {
				return exitFailed
			}
			return err
		},
	}
	format.addFlag(cmd)
	contexts.addFlag(cmd)
	cmd.Flags().BoolVar(&running, "running", false, "List the workloads that have a banned image, with their managers and sources")
	cmd.Flags().BoolP("all-namespaces", "A", true, "With --running, look in every namespace; that is the default")
	return cmd
}

func listPoison(ctx context.Context, c *cluster) (*v1alpha1.PoisonImageList, error) {
	store, err := poison.NewStore(c.Cluster)
	if err != nil {
		return nil, err
	}
	readConfiguration := parallel.Start(func() (*admissionv1.ValidatingWebhookConfiguration, error) {
		return c.Clientset.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(ctx, match.Name, metav1.GetOptions{})
	})
	list, err := store.List(ctx)
	// Only the webhook writes the status, so after an uninstall that says what was last true.
	_, unread := readConfiguration()
	for i, entry := range list.Items {
		list.Items[i].ManagedFields = nil
		if apierrors.IsNotFound(unread) {
			meta.SetStatusCondition(&list.Items[i].Status.Conditions, metav1.Condition{
				Type: v1alpha1.ConditionEnforced, Status: metav1.ConditionFalse, ObservedGeneration: entry.Generation,
				Reason: "NotRegistered", Message: "fluxguard's webhook is not installed",
			})
		}
	}
	return list, err
}

func printPoison(s *session, answers []answer[v1alpha1.PoisonImageList], wide bool) error {
	rows := table{{"CONTEXT", "NAME", "IMAGE", "STATUS", "AGE", "EXPIRES", "STRICT", "DIGESTS", "NAMESPACES", "BY", "REASON"}}
	for _, a := range answers {
		switch {
		case a.Report == nil:
			s.tell("error: %s: %s", a.Context, a.Error)
		case len(a.Report.Items) == 0 && a.Context == "":
			s.tell("No images are banned.")
		case len(a.Report.Items) == 0:
			s.tell("No images are banned in %s.", a.Context)
		default:
			for _, entry := range a.Report.Items {
				rows = append(rows, poisonRow(a.Context, entry))
			}
		}
	}
	if len(rows) == 1 {
		return nil
	}
	return printTable(s.Out, rows.showIf(answers[0].Context != "", "CONTEXT").showIf(wide, "STRICT", "DIGESTS", "NAMESPACES", "BY"))
}

func poisonRow(contextName string, entry v1alpha1.PoisonImage) []string {
	spec, status, expires, namespaces := entry.Spec, "Pending", metav1.Time{}, "all"
	if c := meta.FindStatusCondition(entry.Status.Conditions, v1alpha1.ConditionEnforced); c != nil && c.ObservedGeneration == entry.Generation {
		status = c.Reason
	}
	if spec.Expires != nil {
		expires = *spec.Expires
	}
	if spec.NamespaceSelector != nil {
		namespaces = metav1.FormatLabelSelector(spec.NamespaceSelector)
	}
	return []string{
		contextName, entry.Name, poison.Describe(spec), status, age(entry.CreationTimestamp.Time), expiry(expires.Time),
		strconv.FormatBool(spec.Strict), strconv.Itoa(len(spec.Digests)), namespaces, entry.Annotations[v1alpha1.BannedByAnnotation], spec.Reason,
	}
}
