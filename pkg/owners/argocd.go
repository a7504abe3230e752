package owners

import (
	"strings"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// argoCD reads all three tracking methods. Where both marks are present the
// label may be truncated, so only the annotation counts.
func argoCD() Tool {
	trackingID := objmeta.Key{Annotation: "argocd.argoproj.io/tracking-id"}
	instance := objmeta.Key{Label: "app.kubernetes.io/instance"}
	// Argo CD's manual suggests this key for application.instanceLabelKey.
	ownInstance := objmeta.Key{Label: "argocd.argoproj.io/instance"}
	return Tool{
		Kind:          flux.Application,
		FieldManagers: []string{"argocd-controller", "argocd-application-controller"},
		Name:          trackingID,
		otherKeys:     []objmeta.Key{ownInstance, instance},
		// An AppProject may choose any account to sync under.
		Users: []string{"system:serviceaccount:*"},
		refine: func(v view, claim *Claim) bool {
			app, tracked := v.get(instance), !claim.IsCopied // charts set that label too
			if own := v.get(ownInstance); own != "" {
				app, claim.Marks = own, claim.Marks[:1]
			}
			if id := v.get(trackingID); id != "" {
				app, tracked = trackedApp(id, v.id)
				claim.Marks = claim.Marks[:1]
			}
			if namespace, name, qualified := strings.Cut(app, "_"); qualified {
				claim.Owner.Namespace, app = namespace, name
			}
			claim.Owner.Name = app
			return tracked
		},
	}
}

// trackedApp reads app:group/Kind:namespace/name. An id that describes another
// object was copied from it.
func trackedApp(trackingID string, id objmeta.ID) (string, bool) {
	parts := strings.SplitN(trackingID, ":", 3)
	if len(parts) != 3 || parts[1] != id.Group+"/"+id.Kind {
		return "", false
	}
	namespace, name, _ := strings.Cut(parts[2], "/")
	return parts[0], name == id.Name && (id.Namespace == "" || namespace == id.Namespace)
}
