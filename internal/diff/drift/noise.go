package drift

import (
	"context"
	"path"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxguard/fluxguard/internal/diff/desired"
	"github.com/fluxguard/fluxguard/internal/diff/desired/compare"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// isNoise reports whether a difference is one that nobody should be told of.
func (c *Checker) isNoise(ctx context.Context, pair *desired.Pair, d compare.Difference) bool {
	switch {
	case pair.Ignored(d.Pointer), pair.IsFluxguards(d), desired.IsBookkeeping(d):
		return true
	case d.Pointer == "/spec/replicas" && c.isAutoscaled(ctx, pair.ID, d):
		return true
	case d.Foreign:
		isFromOutsideRelease := pair.Manager.OutsideRelease != nil && pair.Wanted != nil && strings.EqualFold(d.Writer.Manager, "helm")
		isByPerson := c.isPerson(d.Writer) || isFromOutsideRelease
		return d.Doubtful || !isByPerson || pair.KeepsOthersFields() || c.isSchemaDefault(pair, d)
	case d.Atomic && d.Wanted == nil && c.isSchemaDefault(pair, d):
		return true
	case path.Base(d.Pointer) == "caBundle":
		isByInjector := d.Writer.Manager != pair.Manager.FieldManager && !strings.HasPrefix(d.Writer.Manager, "kubectl")
		return d.Live != nil && isByInjector
	}
	isAggregatedRole := pair.ID.Kind == "ClusterRole" && pair.Live.Object["aggregationRule"] != nil
	return isAggregatedRole && strings.HasPrefix(d.Pointer+"/", "/rules/")
}

// leftovers returns the fields that keep running because a former manager of the object still owns them.
func (c *Checker) leftovers(ctx context.Context, pair *desired.Pair) []compare.Difference {
	if pair.Wanted == nil || pair.KeepsOthersFields() {
		return nil
	}
	return slices.DeleteFunc(compare.LeftByFormerManagers(pair.Wanted, pair.Live, pair.Manager.FieldManager), func(d compare.Difference) bool {
		isAutoscaled := d.Pointer == "/spec/replicas" && c.isAutoscaled(ctx, pair.ID, d)
		return c.isIgnored(d.Writer) || pair.Ignored(d.Pointer) || pair.IsFluxguards(d) || desired.IsBookkeeping(d) || isAutoscaled || c.isSchemaDefault(pair, d)
	})
}

// isPerson reports whether a field manager is a person, and not a controller. Only its name tells.
// An unknown name counts as a person, because a missed edit is the worse mistake.
func (c *Checker) isPerson(writer compare.Writer) bool {
	if writer.Subresource != "" && writer.Subresource != "scale" {
		return false
	}
	controllers := []string{
		"*controller*", "*operator*", "*-manager", "*injector*", "manager", "kube-*", "kubelet", "k3s", "before-first-apply",
		"cert-manager*", "keda*", "kyverno*", "flagger", "pilot-discovery", "Reloader", "rancher", "openshift-*", "source-watcher",
		// A tool that took an object over is a matter for conflicts. For the fields that it has left behind, see leftovers.
		"helm",
	}
	bootstrap := writer.Manager == "flux" && writer.Applied
	return !bootstrap && !matchesAny(controllers, writer) && !c.isIgnored(writer)
}

func (c *Checker) isIgnored(writer compare.Writer) bool {
	return matchesAny(c.options.IgnoreWriters, writer)
}

func matchesAny(patterns []string, writer compare.Writer) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool { matched, _ := path.Match(pattern, writer.Manager); return matched })
}

// isSchemaDefault reports whether a live value is its CRD's default. Whoever writes the object around it is taken for its writer.
func (c *Checker) isSchemaDefault(pair *desired.Pair, d compare.Difference) bool {
	mayBeCustom := strings.Contains(pair.ID.Group, ".") && !strings.HasPrefix(d.Pointer, "/metadata/")
	return mayBeCustom && c.cluster.Schema(pair.Live.GroupVersionKind()).IsDefault(d.Pointer, d.Live)
}

// isAutoscaled reports whether something other than the manager looks after the replicas.
func (c *Checker) isAutoscaled(ctx context.Context, id objmeta.ID, replicas compare.Difference) bool {
	if replicas.Writer.Subresource == "scale" && !c.isPerson(replicas.Writer) {
		return true
	}
	// If autoscalers may not be listed, the writer is the only evidence.
	autoscalers, _ := c.cluster.List(ctx, schema.GroupKind{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}, id.Namespace)
	return slices.ContainsFunc(autoscalers, func(autoscaler *unstructured.Unstructured) bool {
		target, _, _ := unstructured.NestedStringMap(autoscaler.Object, "spec", "scaleTargetRef")
		isTarget := objmeta.Ref{Kind: target["kind"], Namespace: id.Namespace, Name: target["name"]} == id.Ref()
		return isTarget && (replicas.Live != int64(0) || scalesFromZero(autoscaler))
	})
}

// scalesFromZero reports whether an autoscaler is in charge of a workload with 0 replicas. Most take 0 to mean
// that they are switched off. KEDA scales to and from 0 by itself, around an autoscaler that it owns.
func scalesFromZero(autoscaler *unstructured.Unstructured) bool {
	least, found, _ := unstructured.NestedInt64(autoscaler.Object, "spec", "minReplicas")
	isKEDAs := slices.ContainsFunc(autoscaler.GetOwnerReferences(), func(owner metav1.OwnerReference) bool { return owner.Kind == "ScaledObject" })
	return found && least == 0 || isKEDAs
}

// withoutMutations drops from a dry-run's differences those that any write would show: the work of a mutating
// webhook that is newer than the object, or that writes something new each time.
func (c *Checker) withoutMutations(ctx context.Context, pair *desired.Pair, differences []compare.Difference) []compare.Difference {
	mayBeMutation := func(d compare.Difference) bool {
		return d.Writer.Manager == "" || d.Writer.Manager == pair.Manager.FieldManager && pair.WasApplied()
	}
	if !slices.ContainsFunc(differences, mayBeMutation) {
		return differences
	}
	c.dryRuns.Add(1)
	touched, err := c.cluster.DryRunTouch(ctx, pair.Kind, pair.ID)
	if err != nil || touched.GetResourceVersion() != pair.Live.GetResourceVersion() {
		return differences
	}
	mutations := compare.Exact(touched, pair.Live)
	return slices.DeleteFunc(differences, func(d compare.Difference) bool {
		return slices.ContainsFunc(mutations, func(mutation compare.Difference) bool {
			return mutation.Path == d.Path && (d.Writer.Manager == "" || reflect.DeepEqual(mutation.Wanted, d.Wanted))
		})
	})
}
