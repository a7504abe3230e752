package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/fluxguard/fluxguard/internal/plugin/verb"
)

// contextTimeout is the request timeout with --contexts, unless the user gives one. kubectl's default is to wait for ever.
const contextTimeout = 10 * time.Second

// contextsFlag names the clusters of a report that can cover several.
type contextsFlag []string

func (f *contextsFlag) addFlag(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar((*[]string)(f), "contexts", nil, "Ask the clusters of these kubeconfig contexts, in parallel")
}

// answer is one cluster's. It has a Report or an Error.
type answer[Report any] struct {
	Context string  `json:"context,omitempty"`
	Error   string  `json:"error,omitempty"`
	Report  *Report `json:"report,omitempty"`
}

// askEach returns an answer for each context, in their order. Without contexts it asks the current one, whose failure is an error.
func askEach[Report any](ctx context.Context, s *session, contexts contextsFlag, ask func(*cluster) (*Report, error)) ([]answer[Report], error) {
	if len(contexts) == 0 {
		c, err := s.connect()
		if err != nil {
			return nil, err
		}
		report, err := ask(c)
		return []answer[Report]{{Report: report}}, err
	}
	if *s.flags.Context+*s.flags.ClusterName+*s.flags.APIServer != "" || slices.Contains(contexts, "") {
		return nil, errors.New("--contexts takes names with commas, and goes with neither --context, --cluster nor --server")
	}
	answers := make([]answer[Report], len(contexts))
	var asking sync.WaitGroup
	for i, name := range contexts {
		asking.Go(func() {
			answers[i].Context = name
			c, err := s.inContext(name).reach(ctx)
			if err == nil {
				answers[i].Report, err = ask(c)
			}
			if err != nil {
				answers[i].Report, answers[i].Error = nil, verb.Describe(err)
			}
		})
	}
	asking.Wait()
	return answers, ctx.Err()
}

// inContext keeps the flags that make sense for every cluster, and no credentials.
func (s *session) inContext(name string) *session {
	other := &session{IOStreams: s.IOStreams, configFile: s.configFile, flags: genericclioptions.NewConfigFlags(true).WithDiscoveryQPS(-1)}
	other.flags.WrapConfigFn, other.flags.Context = other.tune, &name
	other.flags.KubeConfig, other.flags.Namespace, other.flags.CacheDir, other.flags.Timeout = s.flags.KubeConfig, s.flags.Namespace, s.flags.CacheDir, s.flags.Timeout
	other.flags.Impersonate, other.flags.ImpersonateGroup, other.flags.ImpersonateUID = s.flags.Impersonate, s.flags.ImpersonateGroup, s.flags.ImpersonateUID
	if *s.flags.Timeout == "0" {
		other.flags.Timeout = new(contextTimeout.String())
	}
	return other
}

// reach makes one request first. Discovery would wait for a cluster that is away several times over.
func (s *session) reach(ctx context.Context) (*cluster, error) {
	c, err := s.connect()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(c.REST.Timeout, contextTimeout))
	defer cancel()
	return c, c.Clientset.Discovery().RESTClient().Get().AbsPath("/version").Do(ctx).Error()
}

func anyUnanswered[Report any](answers []answer[Report]) bool {
	return slices.ContainsFunc(answers, func(a answer[Report]) bool { return a.Report == nil })
}

// anyReport reports whether a test is true of any of the clusters that have answered.
func anyReport[Report any](answers []answer[Report], test func(*Report) bool) bool {
	return slices.ContainsFunc(answers, func(a answer[Report]) bool { return a.Report != nil && test(a.Report) })
}
