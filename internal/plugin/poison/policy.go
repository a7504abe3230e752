package poison

import (
	"cmp"
	"context"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Policy is an ImagePolicy that would write a banned image into Git.
type Policy struct {
	ID      objmeta.ID
	Selects string
	// Repository is the ImageRepository that it picks from, and Exclusions the
	// spec.exclusionList that would make that one skip the image.
	Repository objmeta.ID
	Exclusions []string
}

func imageKind(kind string) schema.GroupKind {
	return schema.GroupKind{Group: "image.toolkit.fluxcd.io", Kind: kind}
}

func (impact *Impact) addPolicy(ctx context.Context, client *kube.Client, policy *unstructured.Unstructured, entry *guard.Poison) {
	field := func(path ...string) string {
		value, _, _ := unstructured.NestedString(policy.Object, path...)
		return value
	}
	selected := field("status", "latestImage") // before image-reflector-controller 1.0
	if name := field("status", "latestRef", "name"); name != "" {
		selected = strings.TrimSuffix(name+":"+field("status", "latestRef", "tag")+"@"+field("status", "latestRef", "digest"), "@")
	}
	ref, err := guard.ParseReference(selected)
	if err != nil || !entry.Matches(ref) {
		return
	}

	found := Policy{ID: objmeta.IDOf(policy), Selects: selected, Repository: objmeta.ID{
		Group: imageKind("").Group, Kind: "ImageRepository", Name: field("spec", "imageRepositoryRef", "name"),
		Namespace: cmp.Or(field("spec", "imageRepositoryRef", "namespace"), policy.GetNamespace()),
	}}
	// Setting the list replaces Flux's default, which skips signatures.
	found.Exclusions = []string{`^.*\.sig$`}
	if repository, _ := client.Get(ctx, found.Repository); repository != nil {
		if current, set, _ := unstructured.NestedStringSlice(repository.Object, "spec", "exclusionList"); set {
			found.Exclusions = current
		}
	}
	found.Exclusions = append(found.Exclusions, "^"+regexp.QuoteMeta(ref.Tag)+"$")
	impact.Policies = append(impact.Policies, found)
}
