package cli

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fluxguard/fluxguard/internal/config"
	"github.com/fluxguard/fluxguard/internal/diff/offline"
	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
)

// offlineFlags are the flags of diff that are only for a comparison without a cluster.
type offlineFlags struct {
	set *pflag.FlagSet
	config.Diff
	sources, accept []string
	checkImages     bool
	renderTimeout   time.Duration
}

func (f *offlineFlags) add(cmd *cobra.Command) {
	f.set = pflag.NewFlagSet("offline", pflag.ContinueOnError)
	f.set.StringArrayVar(&f.Supply, "supply", nil, "A file with objects that exist only in the cluster, such as a ConfigMap of variables, a CRD or a ban")
	f.set.StringVar(&f.KubeVersion, "kube-version", "", "The version of Kubernetes that charts are rendered for, and whose removed APIs are refused")
	f.set.StringSliceVar(&f.APIVersions, "api-versions", nil, "APIs that charts may ask for, besides Kubernetes' own and the CRDs in the tree")
	f.set.StringArrayVar(&f.sources, "source", nil, "NAME_OR_URL=DIR_OR_URL: where to find what a source serves, such as a second checkout or a mirror")
	f.set.StringArrayVar(&f.Ignore, "ignore", nil, "A pattern for the paths that are not for Flux, such as 'bootstrap/**'")
	f.set.StringArrayVar(&f.accept, "accept", nil, "A finding that is intended, as its kind and its object. It is still printed")
	f.set.BoolVar(&f.checkImages, "check-images", false, "Ask the registries whether each new image exists")
	f.set.DurationVar(&f.renderTimeout, "render-timeout", render.DefaultTimeLimit, "The CPU time that one build or chart may take")
	cmd.Flags().AddFlagSet(f.set)
}

// firstGiven returns the name of a flag that the user has set, or "".
func (f *offlineFlags) firstGiven() (name string) {
	f.set.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			name = cmp.Or(name, flag.Name)
		}
	})
	return name
}

// options makes a Renderer, which the caller closes.
func (f *offlineFlags) options(s *session) (offline.Options, error) {
	options := offline.Options{
		Flags: f.Diff, ChecksImages: f.checkImages, Charts: newChartClient(), Progress: s.progress("rendering"), Namespace: cmp.Or(*s.flags.Namespace, "default"),
	}
	options.Flags.Sources = map[string]string{}
	for _, pair := range f.sources {
		source, place, _ := strings.Cut(pair, "=")
		if source == "" || place == "" {
			return options, fmt.Errorf("--source takes NAME_OR_URL=DIR_OR_URL, such as GitRepository/flux-system/charts=../charts, and not %q", pair)
		}
		options.Flags.Sources[source] = place
	}
	for _, words := range f.accept {
		acceptance, err := changeset.ParseAcceptance(words)
		if err != nil {
			return options, fmt.Errorf("--accept: %w", err)
		}
		options.Accepted = append(options.Accepted, acceptance)
	}
	if f.renderTimeout <= 0 {
		return options, errors.New("--render-timeout must be above zero")
	}
	if cmp.Or(s.configFile, os.Getenv(configVariable)) != "" {
		named, err := s.config()
		if err != nil {
			return options, err
		}
		options.Config = &named
	}
	options.Renderer = render.NewRenderer()
	options.Renderer.TimeLimit = f.renderTimeout
	return options, nil
}
