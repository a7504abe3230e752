package guard

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/pkg/flux"
)

// This file tells the writes by which controllers keep a frozen Namespace running from those that deploy.

// ReloaderFieldManager is that of Stakater's Reloader, which restarts a workload when its Secret or ConfigMap changes.
const ReloaderFieldManager = "Reloader"

// isHealing reports whether a write to a workload is a controller's upkeep. Anyone may delete what a controller will replace.
func isHealing(req *review) bool {
	if hasController(req.current()) && (req.isDelete() || !isByHand(req)) {
		return true
	}
	return isReload(req)
}

func hasController(obj *unstructured.Unstructured) bool {
	return obj != nil && metav1.GetControllerOfNoCopy(obj) != nil
}

// isByHand reports whether a write comes from a person, a pipeline or Git, whatever owner the object names.
// An operator may run as a plain user, so that user may still create replacement Pods. The release rule judges Helm.
func isByHand(req *review) bool {
	if strings.HasPrefix(req.FieldManager, "kubectl") || req.FieldManager == "kustomize-controller" {
		return true
	}
	replacesPods := req.isCreate() && req.kind.Replacement
	return !strings.HasPrefix(req.User.Username, "system:") && !flux.IsHelm(req.FieldManager) && !replacesPods
}

// isReload reports whether Reloader restarts a workload, and changes nothing else. Reloader does not try again,
// so after a refusal the Pods would keep a rotated secret.
func isReload(req *review) bool {
	if !req.isUpdate() || req.FieldManager != ReloaderFieldManager || !req.User.isServiceAccount() {
		return false
	}
	return len(changedFields(withoutReloads(req.Old), withoutReloads(req.New))) == 0
}

// withoutReloads returns a copy of a workload without the fields that any of Reloader's strategies writes.
func withoutReloads(workload *unstructured.Unstructured) *unstructured.Unstructured {
	workload = workload.DeepCopy()
	unstructured.RemoveNestedField(workload.Object, "spec", "paused")
	unstructured.RemoveNestedField(workload.Object, "spec", "restartAt")
	// It is set, and not removed, so that a template which had no annotations compares equal. A malformed template stays as it is.
	_ = unstructured.SetNestedField(workload.Object, "", "spec", "template", "metadata", "annotations", "reloader.stakater.com/last-reloaded-from")

	spec, _ := podSpecOf(workload)
	for _, list := range []string{"containers", "initContainers"} {
		containers, _ := spec[list].([]any)
		for _, item := range containers {
			if container, isMap := item.(map[string]any); isMap {
				variables, _ := container["env"].([]any)
				container["env"] = slices.DeleteFunc(variables, isReloadersVariable)
			}
		}
	}
	return workload
}

func isReloadersVariable(variable any) bool {
	fields, _ := variable.(map[string]any)
	name, _ := fields["name"].(string)
	return strings.HasPrefix(name, "STAKATER_")
}
