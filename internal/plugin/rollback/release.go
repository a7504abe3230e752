package rollback

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"
	"github.com/fluxcd/pkg/runtime/cel"
	"helm.sh/helm/v4/pkg/action"
	helmkube "helm.sh/helm/v4/pkg/kube"
	release "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage/driver"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Release is the Helm release of a HelmRelease.
type Release struct {
	cluster  *verb.Cluster
	target   flux.ReleaseTarget
	resource *helmv2.HelmRelease
	helm     *action.Configuration
	// workloads are those in its inventory that have revisions. A plan is likely to read them.
	workloads []objmeta.ID
}

// ignoresTests reports whether Flux counts a revision as good although its tests have failed.
func ignoresTests(resource *helmv2.HelmRelease) bool {
	return resource.GetUpgrade().GetRemediation().MustIgnoreTestFailures(resource.GetTest().IgnoreFailures)
}

// waitStrategy returns Helm's name for the way in which helm-controller waits for a rollback.
func waitStrategy(resource *helmv2.HelmRelease) helmkube.WaitStrategy {
	switch {
	case resource.GetRollback().DisableWait:
		return helmkube.HookOnlyStrategy
	case resource.GetWaitStrategy() == helmv2.WaitStrategyLegacy:
		return helmkube.LegacyStrategy
	}
	return helmkube.StatusWatcherStrategy
}

// errNotInstalled is wrapped by the error for a release that has no revision.
var errNotInstalled = errors.New("not installed")

// OpenRelease returns the release that a HelmRelease has installed, which its spec may no longer name.
func OpenRelease(c *verb.Cluster, helmRelease *unstructured.Unstructured) (*Release, error) {
	manager := flux.ReadManager(helmRelease)
	if manager.Remote {
		return nil, errors.New("it deploys to another cluster: lock it, and then run helm rollback there")
	}
	spec, err := render.Spec[helmv2.HelmReleaseSpec](helmRelease)
	if err != nil {
		return nil, err
	}
	r := &Release{cluster: c, resource: &helmv2.HelmRelease{Spec: spec}, target: manager.Installed}
	r.workloads = slices.DeleteFunc(slices.Collect(manager.Inventory.All()), func(id objmeta.ID) bool { return !hasRevisions(id) })
	// Under another name, the fields that a rollback brings back would outlive Flux's next upgrade. Helm has no other way to set it.
	helmkube.ManagedFieldsManager = "helm-controller"
	r.helm = action.NewConfiguration(action.ConfigurationSetLogger(slog.DiscardHandler))
	return r, r.helm.Init(connection{c, r.target.Namespace}, r.target.Storage, "secret")
}

// IsDone reports whether the release of a HelmRelease has been rolled back to a revision.
func IsDone(ctx context.Context, c *verb.Cluster, id objmeta.ID, revision int) (bool, error) {
	helmRelease, err := c.Client.Get(ctx, id)
	if helmRelease == nil {
		return true, err
	}
	r, err := OpenRelease(c, helmRelease)
	if err != nil {
		return false, err
	}
	all, err := r.history()
	if errors.Is(err, errNotInstalled) {
		return false, nil
	}
	return err == nil && all.isAt(revision), err
}

func (r *Release) history() (history, error) {
	stored, err := r.helm.Releases.History(r.target.Name)
	if errors.Is(err, driver.ErrReleaseNotFound) || err == nil && len(stored) == 0 {
		return nil, fmt.Errorf("its release %s is %w", r.target.Ref(), errNotInstalled)
	} else if err != nil {
		return nil, fmt.Errorf("reading the Secrets of %s: %w", r.target.Ref(), err)
	}
	var h history
	for _, revision := range stored {
		known, isKnown := revision.(*release.Release)
		if !isKnown || known.Info == nil {
			return nil, fmt.Errorf("%s has a revision in an unknown format", r.target.Ref())
		}
		h = append(h, known)
	}
	slices.SortFunc(h, func(a, b *release.Release) int { return cmp.Compare(a.Version, b.Version) })
	return h, nil
}

// Timeout is how long each wait of a rollback may take.
func (r *Release) Timeout() time.Duration {
	return r.resource.GetRollback().GetTimeout(r.resource.GetTimeout()).Duration
}

// UpgradeTimeout is how long each wait of an upgrade may take.
func (r *Release) UpgradeTimeout() time.Duration {
	return r.resource.GetUpgrade().GetTimeout(r.resource.GetTimeout()).Duration
}

func (r *Release) isServerSide(plan *Plan) bool {
	wanted := r.resource.GetRollback().ServerSideApply
	return wanted == helmv2.ServerSideApplyEnabled || wanted != helmv2.ServerSideApplyDisabled && plan.to.ApplyMethod == string(release.ApplyMethodServerSideApply)
}

// RollBack carries out a plan as helm-controller would. The HelmRelease must be suspended.
func (r *Release) RollBack(ctx context.Context, plan *Plan) error {
	newHealthReader, err := cel.NewStatusReader(r.resource.Spec.HealthCheckExprs)
	if err != nil {
		return fmt.Errorf("reading spec.healthCheckExprs: %w", err)
	}
	// Helm deletes what the latest revision has and the target lacks. Behind an unfinished attempt, that would be nothing.
	for _, attempt := range plan.attempts {
		if _, err := r.helm.Releases.Delete(r.target.Name, attempt); err != nil {
			return fmt.Errorf("removing the unfinished revision %d: %w", attempt, err)
		}
	}
	// MaxHistory stays 0: to prune old revisions now might prune the target, which a second run needs.
	rollback, wanted := action.NewRollback(r.helm), r.resource.GetRollback()
	isServerSide := r.isServerSide(plan)
	rollback.Version, rollback.Timeout = plan.Revision, r.Timeout()
	rollback.ServerSideApply, rollback.ForceConflicts, rollback.ForceReplace = fmt.Sprint(isServerSide), isServerSide, wanted.Force && !isServerSide
	rollback.WaitStrategy, rollback.WaitForJobs = waitStrategy(r.resource), !wanted.DisableWaitForJobs
	rollback.WaitOptions = []helmkube.WaitOption{helmkube.WithKStatusReaders(newHealthReader(r.cluster.Mapper))}
	rollback.DisableHooks, rollback.CleanupOnFail = wanted.DisableHooks, wanted.CleanupOnFail
	defer r.cluster.Slow.Begin("Helm to roll %s back, and for its objects to be ready", r.target.Ref())()
	_, err = verb.Interruptibly(ctx, func() (struct{}, error) { return struct{}{}, rollback.Run(r.target.Name) })
	return err
}

// connection hands the user's cluster to Helm. namespace is for the objects that name none.
type connection struct {
	cluster   *verb.Cluster
	namespace string
}

func (c connection) ToRESTConfig() (*rest.Config, error)    { return rest.CopyConfig(c.cluster.REST), nil }
func (c connection) ToRESTMapper() (meta.RESTMapper, error) { return c.cluster.Mapper, nil }

func (c connection) ToDiscoveryClient() (discovery.CachedDiscoveryInterface, error) {
	return c.cluster.Discovery, nil
}

func (c connection) ToRawKubeConfigLoader() clientcmd.ClientConfig {
	return clientcmd.NewDefaultClientConfig(clientcmdapi.Config{}, &clientcmd.ConfigOverrides{Context: clientcmdapi.Context{Namespace: c.namespace}})
}
