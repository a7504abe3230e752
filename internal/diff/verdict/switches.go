package verdict

import (
	"cmp"

	"github.com/fluxguard/fluxguard/pkg/flux"
)

// applied pairs a manifest with the object in the cluster, where a person or a hold may have set a switch.
func (j *judge) applied(object *Object) flux.Applied {
	return flux.Applied{Manifest: object.Content, Live: j.InCluster(object.Key)}
}

// isSkipped reports whether a Kustomization neither applies nor prunes an object.
func (j *judge) isSkipped(object *Object) bool {
	return object.Manager.Kind == flux.Kustomization && flux.IsSkipped(j.applied(object))
}

// isPatched reports whether the manager writes to an object that exists already.
func (j *judge) isPatched(object *Object) bool {
	isOnlyCreated := object.Manager.Kind == flux.Kustomization && flux.HasSwitch(object.Content, flux.SSAKey, "IfNotPresent")
	return !object.IsOutsideRelease && !isOnlyCreated && !j.isSkipped(object)
}

// isSpared reports whether a deletion passes over an object. It takes the object from
// before the change, because an opt-out counts only once it is in the cluster.
func (j *judge) isSpared(was *Object, by flux.Deletion) bool {
	return was.IsOutsideRelease || flux.Spares(was.Manager.Kind, by, j.applied(was))
}

// isForced reports whether the manager deletes an object that it cannot patch, and creates it anew.
func (j *judge) isForced(object *Object) bool {
	return flux.Forces(cmp.Or(j.after.managers[object.Manager], &flux.Manager{ID: object.Manager.ID}), j.applied(object))
}
