package verdict

import (
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
	"github.com/fluxguard/fluxguard/pkg/flux"
)

// This file has what kustomize-controller refuses before it asks the API server.

// findUndecryptedSecrets reports an encrypted Secret under a Kustomization that does not decrypt.
// If that Kustomization had one before, it either was broken, or gets its decryption from outside the repository.
func (j *judge) findUndecryptedSecrets() {
	hadOne := sets.New[Key]()
	for _, was := range j.Before.Objects {
		if j.Before.cannotDecrypt(was) {
			hadOne.Insert(was.Manager)
		}
	}
	for _, is := range j.After.Objects {
		switch {
		case !j.After.cannotDecrypt(is):
		case !hadOne.Has(is.Manager):
			j.report(changeset.Refused, is.Path, "%s is encrypted with SOPS, and %s has no spec.decryption. A Kustomization does not inherit that: add it", is.Key, is.Manager)
		case !j.before.has(is.Key):
			j.note(is.Manager, "it has encrypted Secrets and no spec.decryption, as before the change")
		}
	}
}

func (s State) cannotDecrypt(object *Object) bool {
	manager := s.Managers[object.Manager]
	if object.Kind != "Secret" || object.Content.Object["sops"] == nil || object.Manager.Kind != flux.Kustomization || manager == nil {
		return false
	}
	provider, _, _ := unstructured.NestedString(manager.Object, "spec", "decryption", "provider")
	return provider == "" && !strings.EqualFold(object.Content.GetAnnotations()["kustomize.toolkit.fluxcd.io/decrypt"], "disabled")
}

// findInvalidVariables reports a new variable whose name Flux does not allow. That fails the build even if nothing uses the variable.
func (j *judge) findInvalidVariables() {
	valid := regexp.MustCompile(`^[_[:alpha:]]\w*$`)
	for key := range j.after.managers {
		if key.Kind != flux.Kustomization {
			continue
		}
		for name, origin := range j.variablesOf(key, j.After, j.after) {
			if valid.MatchString(name) {
				continue
			}
			if _, wasThere := j.variablesOf(key, j.Before, j.before)[name]; !wasThere {
				j.report(changeset.Refused, j.after.pathOf(origin), "%s gives %s the variable %q. A variable's name has only letters, digits and _, and starts with no digit", origin, key, name)
			}
		}
	}
}

// variablesOf returns the object that each variable of a Kustomization comes from. SOPS leaves the names readable.
func (j *judge) variablesOf(key Key, state State, x index) map[string]Key {
	origins := map[string]Key{}
	kustomization := state.Managers[key]
	if kustomization == nil {
		return origins
	}
	add := func(origin Key, object *unstructured.Unstructured, path ...string) {
		found, _, _ := unstructured.NestedFieldNoCopy(object.Object, path...)
		variables, _ := found.(map[string]any)
		for name := range variables {
			origins[name] = origin
		}
	}
	for _, id := range render.References(kustomization) {
		origin := Key{key.Cluster, id}
		object := j.InCluster(origin)
		if claims := x.claims[origin]; len(claims) > 0 {
			object = claims[0].Content
		}
		if object != nil {
			add(origin, object, "data")
			add(origin, object, "stringData")
		}
	}
	add(key, kustomization, "spec", "postBuild", "substitute")
	return origins
}
