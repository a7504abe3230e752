package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/cli-runtime/pkg/printers"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/fluxguard/fluxguard/internal/config"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/internal/text"
)

const configVariable = "FLUXGUARD_CONFIG"

// session is what every command starts from: the streams and the global flags.
type session struct {
	genericiooptions.IOStreams
	flags      *genericclioptions.ConfigFlags
	configFile string
	warned     sync.Map
	// toldOfRequest is when the user last heard of a slow request, in Unix seconds.
	toldOfRequest atomic.Int64
	// hidesProgress is set while several targets are at work.
	hidesProgress bool
}

// cluster is a session that has found its cluster.
type cluster struct {
	*session
	*verb.Cluster
	// explicitNamespace is true when Namespace is from --namespace.
	explicitNamespace bool
}

func (s *session) tune(config *rest.Config) *rest.Config {
	config.QPS = -1 // the API server has its own fairness, and a freeze is many writes
	config.WarningHandlerWithContext = s
	if slow := s.slowWaits(); slow != nil {
		config.Wrap(func(next http.RoundTripper) http.RoundTripper { return slowRequests{next, slow, &s.toldOfRequest} })
	}
	return config
}

// HandleWarningHeaderWithContext prints the API server's warnings.
func (s *session) HandleWarningHeaderWithContext(ctx context.Context, _ int, _, message string) {
	// Listing every kind is our doing, so its deprecations are not the user's concern.
	if !kube.IsProbe(ctx) && !strings.Contains(message, " is deprecated") {
		s.warn("%s", message)
	}
}

func (s *session) config() (config.Config, error) {
	return config.Load(cmp.Or(s.configFile, os.Getenv(configVariable)))
}

func (s *session) connect() (*cluster, error) {
	c := &cluster{session: s, Cluster: &verb.Cluster{DryRun: verb.DryRunNone, Notify: s.tell, Slow: s.slowWaits(), Progress: s.progress}}
	var err error
	if c.Config, err = s.config(); err != nil {
		return nil, err
	}
	loader := s.flags.ToRawKubeConfigLoader()
	if c.REST, err = s.flags.ToRESTConfig(); err != nil {
		return nil, err
	}
	// Without a kubeconfig, client-go would try localhost:8080.
	kubeconfig, _ := loader.RawConfig()
	namesNoCluster := len(kubeconfig.Clusters) == 0 && *s.flags.APIServer == ""
	if namesNoCluster && c.REST.Host == clientcmd.ClusterDefaults.Server {
		return nil, errors.New("no kubeconfig found: set KUBECONFIG or pass --kubeconfig")
	}
	if c.Namespace, c.explicitNamespace, err = loader.Namespace(); err != nil {
		return nil, err
	}
	if c.Discovery, err = s.flags.ToDiscoveryClient(); err != nil {
		return nil, err
	}
	c.Mapper = kube.NewCachedMapper(c.Discovery)
	if c.Client, err = kube.NewFar(c.REST, c.Mapper); err != nil {
		return nil, err
	}
	c.Clientset, err = kubernetes.NewForConfig(c.REST)
	return c, err
}

// ToRESTConfig, ToDiscoveryClient and ToRESTMapper hand the connection to kubectl's builder of targets.
func (c *cluster) ToRESTConfig() (*rest.Config, error) { return rest.CopyConfig(c.REST), nil }
func (c *cluster) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) {
	return c.Discovery, nil
}
func (c *cluster) ToRESTMapper() (meta.RESTMapper, error) { return c.Mapper, nil }

// scope returns the namespace that a report covers; empty means all.
func (c *cluster) scope(allNamespaces bool) string {
	if allNamespaces {
		return ""
	}
	return c.Namespace
}

// say prints one line of a result. Whatever is in it stays text.
func (s *session) say(format string, args ...any) {
	fmt.Fprintln(s.Out, text.Line(fmt.Sprintf(format, args...)))
}

// tell is say for standard error.
func (s *session) tell(format string, args ...any) {
	fmt.Fprintln(s.ErrOut, text.Line(fmt.Sprintf(format, args...)))
}

// warn prints a warning, once.
func (s *session) warn(format string, args ...any) {
	message := fmt.Sprintf(format, args...)
	if _, repeated := s.warned.LoadOrStore(message, true); !repeated {
		s.tell("Warning: %s", message)
	}
}

// warnAll prints each warning, once.
func (s *session) warnAll(warnings []string) {
	for _, warning := range warnings {
		s.warn("%s", warning)
	}
}

// confirm asks a person at a terminal. A script is not asked, and agrees.
func (s *session) confirm(ctx context.Context, question string) bool {
	if !printers.IsTerminal(s.In) {
		return true
	}
	fmt.Fprint(s.ErrOut, text.Line(question), " [y/N] ")
	answer, err := verb.Interruptibly(ctx, func() (string, error) { return bufio.NewReader(s.In).ReadString('\n') })
	return err == nil && slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}
