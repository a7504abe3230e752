package verdict

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
)

// immutableField is a field that the API server does not let change.
type immutableField struct {
	path string
	// differs compares two values, either of which may be nil.
	differs func(before, after any) bool
}

// immutableFields returns the well-known immutable fields of a kind, which is written KIND.GROUP.
func immutableFields(kind string) []immutableField {
	const rbac = ".rbac.authorization.k8s.io"
	switch kind {
	case "Deployment.apps", "DaemonSet.apps", "ReplicaSet.apps":
		return []immutableField{{"spec.selector", differs}}
	case "StatefulSet.apps":
		return []immutableField{
			{"spec.selector", differs}, {"spec.serviceName", differs},
			{"spec.podManagementPolicy", withDefault("OrderedReady")}, {"spec.volumeClaimTemplates", claimTemplatesDiffer},
		}
	case "Job.batch":
		return []immutableField{{"spec.template", differs}, {"spec.selector", bothSetAndDiffer}, {"spec.completionMode", withDefault("NonIndexed")}}
	case "Service":
		return []immutableField{{"spec.clusterIP", clusterIPDiffers}}
	case "PersistentVolumeClaim":
		return []immutableField{
			{"spec.storageClassName", bothSetAndDiffer}, {"spec.volumeName", bothSetAndDiffer}, {"spec.accessModes", differs}, {"spec.selector", differs},
			{"spec.volumeMode", withDefault("Filesystem")}, {"spec.dataSource", bothSetAndDiffer}, {"spec.dataSourceRef", bothSetAndDiffer},
			{"spec.resources.requests.storage", shrinks},
		}
	case "PersistentVolume":
		return []immutableField{
			{"spec.csi.driver", differs}, {"spec.csi.volumeHandle", differs}, {"spec.csi.volumeAttributes", differs},
			{"spec.nfs", differs}, {"spec.hostPath.path", differs}, {"spec.local", differs}, {"spec.volumeMode", withDefault("Filesystem")},
		}
	case "Secret":
		return []immutableField{{"type", withDefault("Opaque")}}
	case "RoleBinding" + rbac, "ClusterRoleBinding" + rbac:
		return []immutableField{{"roleRef.kind", differs}, {"roleRef.name", differs}}
	case "StorageClass.storage.k8s.io":
		return []immutableField{
			{"provisioner", differs}, {"parameters", differs}, {"reclaimPolicy", withDefault("Delete")}, {"volumeBindingMode", withDefault("Immediate")},
		}
	case "CustomResourceDefinition.apiextensions.k8s.io":
		return []immutableField{{"spec.scope", differs}}
	case "PriorityClass.scheduling.k8s.io":
		return []immutableField{{"value", differs}, {"preemptionPolicy", withDefault("PreemptLowerPriority")}}
	case "IngressClass.networking.k8s.io":
		return []immutableField{{"spec.controller", differs}}
	}
	return nil
}

// findImmutableChanges reports the writes that the API server will refuse.
func (j *judge) findImmutableChanges() {
	for _, is := range j.After.Objects {
		was := j.predecessor(is)
		if was == nil || j.isForced(is) {
			continue
		}
		if field := j.changedImmutableField(was, is); field != "" {
			j.report(changeset.Refused, is.Path, "%s changes %s, which the API server does not allow. Take that back, or give the object a new name", is.Key, field)
		}
	}
}

// predecessor returns what a write will find in the cluster, or nil if the write creates the object.
func (j *judge) predecessor(is *Object) *Object {
	if was := j.before.claimBy(is.Manager, is.Key); was != nil {
		if j.deletionOf(was).certainty == goes {
			return nil
		}
		return was
	}
	if claims := j.before.claims[is.Key]; len(claims) > 0 && j.deletionOfKey(is.Key).certainty != goes {
		return claims[0]
	}
	return nil
}

// changedImmutableField returns the path of the first immutable field that changes, or "".
func (j *judge) changedImmutableField(was, is *Object) string {
	if was.Content == is.Content || !j.isPatched(is) {
		return ""
	}
	fields := immutableFields(is.GroupKind().String())
	if was.Content.GetAnnotations()[render.CopyFromKey] != "" && was.Content.Object["type"] == nil {
		fields = nil // It has the type of the Secret that it is copied from.
	}
	// Ciphertext changes whenever a file is encrypted anew.
	if was.Content.Object["immutable"] == true && is.Group == "" && !render.Encrypted(is.Content) {
		fields = append(fields, immutableField{"immutable", differs}, immutableField{"data", bothSetAndDiffer},
			immutableField{"stringData", bothSetAndDiffer}, immutableField{"binaryData", differs})
	}
	for _, field := range fields {
		before, _, _ := unstructured.NestedFieldNoCopy(was.Content.Object, strings.Split(field.path, ".")...)
		after, _, _ := unstructured.NestedFieldNoCopy(is.Content.Object, strings.Split(field.path, ".")...)
		if isUnknown := j.Guessed.Has(is.Manager) && hasOtherVariables(before, after); !isUnknown && field.differs(before, after) {
			return field.path
		}
	}
	return ""
}

// hasOtherVariables reports whether two values differ in the variables that were left in them.
func hasOtherVariables(before, after any) bool {
	variable := render.UnknownVariable()
	return !slices.Equal(variable.FindAllString(fmt.Sprint(before), -1), variable.FindAllString(fmt.Sprint(after), -1))
}

func differs(before, after any) bool {
	areEmpty := isEmpty(before) && isEmpty(after)
	return !areEmpty && !reflect.DeepEqual(before, after)
}

func isEmpty(value any) bool {
	return slices.ContainsFunc([]any{nil, "", map[string]any{}, []any{}}, func(empty any) bool { return reflect.DeepEqual(value, empty) })
}

// bothSetAndDiffer is for a field that the cluster fills in: whether Git then names the same value cannot be told.
func bothSetAndDiffer(before, after any) bool {
	return before != nil && after != nil && differs(before, after)
}

func withDefault(value string) func(before, after any) bool {
	return func(before, after any) bool {
		isDefault := func(field any) bool { return isEmpty(field) || field == any(value) }
		areDefault := isDefault(before) && isDefault(after)
		return !areDefault && differs(before, after)
	}
}

// clusterIPDiffers allows for the address that the API server assigns, which is never None.
func clusterIPDiffers(before, after any) bool {
	if isEmpty(before) {
		return after == corev1.ClusterIPNone
	}
	return !isEmpty(after) && differs(before, after)
}

func shrinks(before, after any) bool {
	was, wasErr := resource.ParseQuantity(fmt.Sprint(before))
	is, isErr := resource.ParseQuantity(fmt.Sprint(after))
	return wasErr == nil && isErr == nil && is.Cmp(was) < 0
}

// claimTemplatesDiffer leaves out what the API server fills in, and how a size is spelled.
func claimTemplatesDiffer(before, after any) bool {
	read := func(templates any) []corev1.PersistentVolumeClaim {
		var list corev1.PersistentVolumeClaimList
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(map[string]any{"items": templates}, &list) // What is malformed is no business of this check.
		for i, claim := range list.Items {
			if claim.Spec.VolumeMode == nil {
				claim.Spec.VolumeMode = new(corev1.PersistentVolumeFilesystem)
			}
			list.Items[i] = corev1.PersistentVolumeClaim{ObjectMeta: claim.ObjectMeta, Spec: claim.Spec}
		}
		return list.Items
	}
	return !equality.Semantic.DeepEqual(read(before), read(after))
}
