package flux

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// The kinds of source that can be held at a revision.
const (
	GitRepository = "GitRepository"
	OCIRepository = "OCIRepository"
)

// HoldableKinds returns those two kinds. A Bucket or an ExternalArtifact has no revision to go back to.
func HoldableKinds() []schema.GroupKind {
	return []schema.GroupKind{SourceID(objmeta.Ref{Kind: GitRepository}).GroupKind(), SourceID(objmeta.Ref{Kind: OCIRepository}).GroupKind()}
}

// HashOf returns the hexadecimal digits of a revision such as main@sha1:4f2a…, or of a commit or a digest.
func HashOf(revision string) string { return revision[strings.LastIndex(revision, ":")+1:] }

// IsSameRevision reports whether two revisions have one hash, whatever branch or tag they name.
func IsSameRevision(a, b string) bool { return a != "" && HashOf(a) == HashOf(b) }

// shortestHash is the length to which Git abbreviates a commit.
const shortestHash = 7

// MeansRevision reports whether a user's text names a revision. A branch or a tag alone is not enough, since those move.
func MeansRevision(text, revision string) bool {
	digest := revision[strings.LastIndex(revision, "@")+1:]
	isPrefix := strings.Contains(digest, ":") && len(text) >= shortestHash && strings.HasPrefix(HashOf(digest), text)
	return text == revision || text == digest || isPrefix
}

// ParseHash returns the revision of a whole commit or digest, for a kind of source. It is false for any other text.
func ParseHash(kind, text string) (revision string, isWhole bool) {
	hash := HashOf(text)
	switch _, err := hex.DecodeString(hash); {
	case err != nil || hash != strings.ToLower(hash):
	case len(hash) == 2*sha256.Size:
		return "sha256:" + hash, true
	case len(hash) == 40 && kind == GitRepository:
		return "sha1:" + hash, true
	}
	return "", false
}

// heldField is the field of spec.ref that outranks all the others.
func heldField(source *unstructured.Unstructured) string {
	if source.GetKind() == OCIRepository {
		return "digest"
	}
	return "commit"
}

// HeldRevision returns the commit or the digest that a source names. It is empty for a source that names none, or is nil.
func HeldRevision(source *unstructured.Unstructured) string {
	if source == nil {
		return ""
	}
	held, _, _ := unstructured.NestedString(source.Object, "spec", "ref", heldField(source))
	if revision, isWhole := ParseHash(source.GetKind(), held); isWhole {
		return revision
	}
	return held
}

// HoldAt makes a source stay at a revision.
func HoldAt(source *unstructured.Unstructured, revision string) error {
	held := HashOf(revision)
	if source.GetKind() == OCIRepository {
		held = revision[strings.LastIndex(revision, "@")+1:]
	}
	return unstructured.SetNestedField(source.Object, held, "spec", "ref", heldField(source))
}

// CopyOf returns a source with the address, the credentials and the filters of another. The error says why no revision could hold it.
func CopyOf(source *unstructured.Unstructured, name string) (*unstructured.Unstructured, error) {
	id := objmeta.IDOf(source)
	spec, _, _ := unstructured.NestedMap(source.Object, "spec")
	included, _ := spec["include"].([]any)
	verified, _, _ := unstructured.NestedString(spec, "verify", "mode")
	switch {
	case !slices.Contains(HoldableKinds(), id.GroupKind()) || spec == nil:
		return nil, fmt.Errorf("%s has no revision to go back to: only a GitRepository and an OCIRepository have", id)
	case len(included) > 0:
		return nil, fmt.Errorf("%s includes other repositories, and no commit of its own would hold those", id)
	case strings.HasPrefix(verified, "Tag"):
		return nil, fmt.Errorf("%s verifies the signature of a tag, which a single commit does not have", id)
	}
	delete(spec, "suspend")
	spec["interval"] = "168h" // At each interval Flux clones the whole history again, for a commit that cannot have changed.
	copied := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
	copied.SetGroupVersionKind(source.GroupVersionKind())
	copied.SetNamespace(id.Namespace)
	copied.SetName(name)
	const shardLabel = "sharding.fluxcd.io/key"
	objmeta.SetLabel(copied, shardLabel, source.GetLabels()[shardLabel])
	return copied, nil
}

// Close has a source fetch nothing until [HoldAt] gives it a revision. Nobody can open it by a push:
// Git takes no reference that ends in .lock, and no version is in the range.
func Close(source *unstructured.Unstructured) error {
	ref := map[string]any{"semver": ">0.0.0 <0.0.0"}
	if source.GetKind() == GitRepository {
		ref = map[string]any{"name": "refs/gate/approved.lock"}
		if branch, _, _ := unstructured.NestedString(source.Object, "spec", "ref", "branch"); branch != "" {
			ref["branch"] = branch // Flux then clones only that branch to find a commit.
		}
	}
	return unstructured.SetNestedMap(source.Object, ref, "spec", "ref")
}

// FollowsDefault reports whether a source without a held revision would fetch a branch's head, or the tag latest.
func FollowsDefault(source *unstructured.Unstructured) bool {
	ref, _, _ := unstructured.NestedStringMap(source.Object, "spec", "ref")
	if source.GetKind() == OCIRepository {
		return ref["semver"] == "" && (ref["tag"] == "" || ref["tag"] == "latest")
	}
	return ref["name"] == ""
}

// SourceNameField returns the path of the field in which a Kustomization or a HelmRelease names its source.
func SourceNameField(manager *unstructured.Unstructured) []string {
	if manager.GetKind() != HelmRelease {
		return []string{"spec", "sourceRef", "name"}
	}
	if _, hasChartRef, _ := unstructured.NestedFieldNoCopy(manager.Object, "spec", "chartRef"); hasChartRef {
		return []string{"spec", "chartRef", "name"}
	}
	return []string{"spec", "chart", "spec", "sourceRef", "name"}
}

// SetSource has a manager read another source of the same kind and namespace.
func SetSource(manager *unstructured.Unstructured, source objmeta.Ref) error {
	return unstructured.SetNestedField(manager.Object, source.Name, SourceNameField(manager)...)
}

// ArtifactOf returns the repository of an OCIRepository, and the tag and the digest that it names. Both are empty for a version range.
func ArtifactOf(source *unstructured.Unstructured) (repository, tag, digest string) {
	url, _, _ := unstructured.NestedString(source.Object, "spec", "url")
	ref, _, _ := unstructured.NestedStringMap(source.Object, "spec", "ref")
	if ref["digest"] == "" && ref["semver"] == "" {
		tag = cmp.Or(ref["tag"], "latest")
	}
	return strings.TrimPrefix(url, "oci://"), tag, ref["digest"]
}
