package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/kubectl/pkg/util/templates"

	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/plugin/install"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/manifests"
)

type installFlags struct {
	export, protectData, notify bool
	hostNetwork, reset          bool
	certManager, handOver       bool
	pullSecrets, controlPlane   []string
	dryRun                      choice
	image, caBundle             string
	modes                       []string
	components                  []string
	timeout                     time.Duration
}

func newInstallCommand(s *session) *cobra.Command {
	f := &installFlags{}
	cmd := &cobra.Command{
		Use:   "install",
		Short: "Install or upgrade the webhook",
		Long: templates.LongDesc(`
			Install the webhook from the manifests built into this plugin, or upgrade it. An installation keeps its image repository, modes, components and configuration: a flag changes only what it names, and --reset starts from the defaults.

			cert-manager issues the certificate if the cluster has it. Otherwise install makes one that lasts ten years, and replaces it when it is run in the last of them.

			The command writes nothing if Kubernetes is too old, a right is missing, Flux or Helm has installed fluxguard, or the owner rule would stall a manager. The webhook is registered only once its Pods are ready. If install is interrupted, run it again.`),
		Example: templates.Examples(`
			# Install; or upgrade, and keep the settings
			kubectl fluxguard install

			# Only warn about second managers until the conflicts are resolved
			kubectl fluxguard install --mode owner=warn

			# Print the manifests, to commit them
			kubectl fluxguard install --export --component monitoring > fluxguard.yaml`),
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd.Context(), s, cmd.Flags()) },
	}
	flags := cmd.Flags()
	flags.BoolVar(&f.export, "export", false, "Print the manifests instead; needs no cluster, and starts from the defaults")
	flags.BoolVar(&f.reset, "reset", false, "Start from the defaults, and not from the settings of the present installation")
	flags.StringVar(&f.image, "image", "", "Image to run; the default is "+manifests.Repository+" at this plugin's version. A tag is pinned to the digest that it has now")
	flags.StringVar(&f.caBundle, "ca-bundle", "", "PEM file with the CA of your own certificate in the Secret "+manifests.TLSSecret+", instead of cert-manager")
	flags.BoolVar(&f.certManager, "cert-manager", false, "Have cert-manager issue the certificate, or with =false have install make it; by default cert-manager, if the cluster has it")
	flags.StringSliceVar(&f.controlPlane, "control-plane", nil, "The `CIDR`s from which the API servers call Pods. Adds the component network-policy, which otherwise takes them from the cluster")
	flags.BoolVar(&f.handOver, "hand-over", false, "After Flux or Helm has adopted this plugin's installation, remove the objects and fields that only the plugin has applied")
	flags.StringSliceVar(&f.modes, "mode", nil, "enforce, warn or off, for every rule or as RULE=MODE for one of lock, poison, owner, release and protect")
	flags.BoolVar(&f.hostNetwork, "host-network", false, "Run on the nodes' network, for a control plane that cannot reach Pods; the component of that name")
	flags.StringSliceVar(&f.pullSecrets, "image-pull-secret", nil, "The `NAME` of a Secret in "+manifests.Namespace+" with which to pull the image")
	flags.StringSliceVar(&f.components, "component", nil, "Optional parts to add, or with NAME=false to remove: "+strings.Join(optionalComponents(), ", "))
	flags.BoolVar(&f.protectData, "protect-data", true, "Have Flux leave data behind: volume claims, volumes, CRDs, and what contains or owns a claim")
	flags.BoolVar(&f.notify, "notify", false, "Send locks, protections, transfers and bans to the Alerts of Flux's notification-controller; the component of that name")
	flags.DurationVar(&f.timeout, "timeout", 5*time.Minute, "How long to wait for the webhook")
	addDryRunFlag(cmd, &f.dryRun)
	cmd.MarkFlagsMutuallyExclusive("hand-over", "export")
	return cmd
}

// optionalComponents leaves out those that --cert-manager and --mode decide.
func optionalComponents() []string {
	return slices.DeleteFunc(manifests.Components(), func(name string) bool { return name == manifests.CertManager || name == manifests.Warn })
}

func (f *installFlags) run(ctx context.Context, s *session, given *pflag.FlagSet) error {
	if f.timeout <= 0 {
		return errors.New("--timeout must be positive")
	}
	// This also finds a wrong flag before the cluster is asked anything.
	options := install.DefaultOptions()
	if err := f.applyTo(&options, s, given); err != nil {
		return err
	}
	if f.export {
		err := export(s, options)
		if err == nil && f.image == "" {
			warnOfUnreleased(s)
		}
		return err
	}
	installer, err := s.connectInstaller(install.ConnectToChange)
	if err != nil {
		return err
	}
	if f.handOver {
		return f.runHandOver(ctx, s, installer)
	}
	fromDefaults := options
	options, kept, err := f.optionsFor(ctx, s, installer, given)
	if kube.LacksRight(err) {
		// The preflight says which right is missing.
		fromDefaults.Issuer, fromDefaults.Components = install.ByUser, nil
		objects, buildErr := fromDefaults.Objects()
		return cmp.Or(buildErr, installer.Preflight(ctx, objects), err)
	} else if err != nil {
		return err
	}
	objects, err := objectsOf(s, options, installer.Mapper)
	if err != nil {
		return err
	}
	if err := installer.Preflight(ctx, objects); err != nil {
		return err
	}
	for _, setting := range kept {
		s.tell("Keeping a setting of the present installation: %s", setting)
	}
	stalls, err := installer.FindStalls(ctx, options)
	if err != nil {
		return err
	}
	if len(stalls.Items) > 0 {
		return cmp.Or(printConflicts(s, stalls, false), fmt.Errorf("nothing was installed: the owner rule would stall a manager over %s. "+
			"Settle that first, or install with --mode owner=warn (or --mode warn, for every rule)", text.Count(len(stalls.Items), "conflict")))
	}
	s.warnAll(stalls.Gaps)
	s.warnAll(installer.HostNetworkWarnings(ctx, options))
	if flux := installer.CheckFlux(ctx); flux.Status != install.OK {
		s.warn("%s", flux.Detail)
	}
	if settings := options.Settings(); len(settings.Off()) > 0 {
		s.warn("%s", settings)
	}
	dormant, err := installer.Dormant(ctx)
	if err != nil {
		return err
	}
	s.warnAll(dormant)
	if f.dryRun.value != "none" {
		for _, object := range objects {
			s.say("%s applied (dry run)", install.Describe(object))
		}
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, f.timeout)
	defer cancel()
	if err := installer.Install(ctx, objects, func(change install.Change) { s.say("%s %s", change.Object, change.Action) }); err != nil {
		return err
	}
	problems, err := installer.RestoreMarks(ctx)
	if err != nil {
		return fmt.Errorf("the webhook is installed, but the marks of protected objects could not be checked: %w; run `kubectl fluxguard check --lift-stale-holds`", err)
	}
	s.warnAll(problems)
	s.say("fluxguard is installed and answers. To prove each rule: kubectl fluxguard check")
	s.say("To give your on-call engineers what an incident needs, put in their group and run:")
	s.say("  kubectl create clusterrolebinding fluxguard-oncall --clusterrole fluxguard-oncall --group on-call")
	if slices.Contains(options.Components, manifests.OnCall) {
		s.say("  kubectl create rolebinding fluxguard-oncall -n flux-system --role fluxguard-oncall --group on-call")
	}
	return nil
}

func (f *installFlags) runHandOver(ctx context.Context, s *session, installer *install.Cluster) error {
	isDryRun, suffix := f.dryRun.value != "none", ""
	if isDryRun {
		suffix = " (dry run)"
	}
	return installer.HandOver(ctx, isDryRun, func(change install.Change) { s.say("%s %s%s", change.Object, change.Action, suffix) })
}

// objectsOf takes a nil mapper where there is no cluster.
func objectsOf(s *session, options install.Options, mapper meta.RESTMapper) ([]*unstructured.Unstructured, error) {
	var guessed []string
	options.Tracked, guessed = install.ResourcesOf(options.Config.Tracked, mapper)
	s.warnAll(guessed)
	if err := install.CheckResources(options.Config.ImageKinds, mapper); err != nil {
		return nil, err
	}
	return options.Objects()
}

func export(s *session, options install.Options) error {
	objects, err := objectsOf(s, options, nil)
	if err != nil {
		return err
	}
	stream, err := manifests.YAML(objects)
	if err == nil {
		_, err = s.Out.Write(stream)
	}
	return err
}

func (s *session) connectInstaller(connect func(*verb.Cluster) (*install.Cluster, error)) (*install.Cluster, error) {
	c, err := s.connect()
	if err != nil {
		return nil, err
	}
	return connect(c.Cluster)
}
