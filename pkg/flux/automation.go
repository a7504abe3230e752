package flux

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// The kinds of Flux's image automation.
const (
	ImageRepository       = "ImageRepository"
	ImagePolicy           = "ImagePolicy"
	ImageUpdateAutomation = "ImageUpdateAutomation"
)

// ImageKind returns one of those kinds with its group.
func ImageKind(kind string) schema.GroupKind {
	return schema.GroupKind{Group: "image.toolkit.fluxcd.io", Kind: kind}
}

// Selection is what an ImagePolicy has selected.
type Selection struct {
	Policy objmeta.ID
	// Repository is the ImageRepository that the policy selects from.
	Repository objmeta.ID
	// Image is empty if the policy has selected none.
	Image string
}

// SelectionOf reads an ImagePolicy.
func SelectionOf(policy *unstructured.Unstructured) *Selection {
	field := func(path ...string) string {
		value, _, _ := unstructured.NestedString(policy.Object, path...)
		return value
	}
	selection := &Selection{Policy: objmeta.IDOf(policy), Image: field("status", "latestImage"), Repository: objmeta.ID{
		Group: ImageKind("").Group, Kind: ImageRepository, Name: field("spec", "imageRepositoryRef", "name"),
		Namespace: cmp.Or(field("spec", "imageRepositoryRef", "namespace"), policy.GetNamespace()),
	}}
	if name := field("status", "latestRef", "name"); name != "" { // latestImage is from before image-reflector-controller 1.0.
		selection.Image = strings.TrimSuffix(name+":"+field("status", "latestRef", "tag")+"@"+field("status", "latestRef", "digest"), "@")
	}
	return selection
}

// ScanOf returns the image of an ImageRepository, and the ten newest tags that it has found.
func ScanOf(repository *unstructured.Unstructured) (image string, tags []string) {
	image, _, _ = unstructured.NestedString(repository.Object, "spec", "image")
	tags, _, _ = unstructured.NestedStringSlice(repository.Object, "status", "lastScanResult", "latestTags")
	return image, tags
}

// MaxExclusions is how many items the exclusionList of an ImageRepository takes.
const MaxExclusions = 25

// ExclusionsOf returns the regular expressions for the tags that an ImageRepository leaves out.
func ExclusionsOf(repository *unstructured.Unstructured) []string {
	exclusions, _, _ := unstructured.NestedStringSlice(repository.Object, "spec", "exclusionList")
	if len(exclusions) == 0 {
		return []string{`^.*\.sig$`} // This is Flux's default, which any list replaces.
	}
	return exclusions
}
