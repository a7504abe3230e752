package object

import (
	"fmt"
	"strings"

	"github.com/fluxguard/fluxguard/pkg/flux"
)

// Manager returns a manager in flux-system that is Ready, prunes, deploys from GitRepository fleet
// and lists some inventory ids. Its UID is "uid-" and its name.
func Manager(kind, name string, inventory ...string) Object {
	entries := make([]string, len(inventory))
	for i, id := range inventory {
		entries[i] = fmt.Sprintf("{id: %q, v: v1}", id)
	}
	known, _ := flux.FindManagerKind(kind)
	return Parse(fmt.Sprintf(`
apiVersion: %s/v1
kind: %s
metadata: {namespace: flux-system, name: %s, uid: uid-%[3]s, generation: 1}
spec: {prune: true, sourceRef: {kind: GitRepository, name: fleet}}
status:
  conditions: [{type: Ready, status: "True", observedGeneration: 1}]
  inventory: {entries: [%s]}`, known.Group, kind, name, strings.Join(entries, ", ")))
}

// Failing returns a manager whose Ready condition quotes an error.
func (o Object) Failing(message string) Object {
	return o.Patch("controller", fmt.Sprintf(`status: {conditions: [{type: Ready, status: "False", observedGeneration: 1, message: %q}]}`, message))
}

// Marks returns, in YAML's flow style, the labels by which a manager in flux-system marks an object.
func Marks(kind, name string) string {
	prefix := map[string]string{
		flux.Kustomization: "kustomize.toolkit.fluxcd.io",
		flux.HelmRelease:   "helm.toolkit.fluxcd.io",
		flux.ResourceSet:   "resourceset.fluxcd.controlplane.io",
		flux.FluxInstance:  "fluxcd.controlplane.io",
	}[kind]
	return fmt.Sprintf("%s/name: %s, %[1]s/namespace: flux-system", prefix, name)
}
