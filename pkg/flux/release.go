package flux

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// The annotations in which Helm names the release of an object.
const (
	ReleaseNameAnnotation      = "meta.helm.sh/release-name"
	ReleaseNamespaceAnnotation = "meta.helm.sh/release-namespace"
)

// ReleaseOf returns the Helm release that an object is marked with, whichever
// tool drives Helm. Its name is empty if there is none.
func ReleaseOf(obj metav1.Object) objmeta.Ref {
	annotations := obj.GetAnnotations()
	return objmeta.Ref{Kind: Helm, Namespace: annotations[ReleaseNamespaceAnnotation], Name: annotations[ReleaseNameAnnotation]}
}

// ReleaseTarget is the Helm release that a HelmRelease asks for.
type ReleaseTarget struct {
	// Namespace is where its objects go, and Storage where its Secrets are.
	Name, Namespace, Storage string
}

// releaseTarget fills in helm-controller's defaults.
func releaseTarget(id objmeta.ID, name, namespace, storage string) ReleaseTarget {
	if name == "" {
		name = strings.TrimPrefix(namespace+"-"+id.Name, "-")
	}
	// Helm takes 53 characters. helm-controller ends a longer name in a hash.
	if len(name) > 53 {
		sum := sha256.Sum256([]byte(name))
		name = fmt.Sprintf("%s-%x", name[:40], sum[:6])
	}
	return ReleaseTarget{Name: name, Namespace: cmp.Or(namespace, id.Namespace), Storage: cmp.Or(storage, id.Namespace)}
}

// Ref returns the release's name, as its objects are marked with it.
func (t ReleaseTarget) Ref() objmeta.Ref {
	return objmeta.Ref{Kind: Helm, Namespace: t.Namespace, Name: t.Name}
}

// SharesRelease reports whether another HelmRelease asks for the same release.
func (m *Manager) SharesRelease(other *Manager) bool {
	a, b := m.Target, other.Target
	if a.Name == "" || a.Name != b.Name || m.ID == other.ID || m.Remote || other.Remote {
		return false
	}
	return a.Namespace == b.Namespace || a.Storage == b.Storage
}

// GivesUpRelease reports whether a HelmRelease leaves its release to another.
// Paused, it neither upgrades the release nor uninstalls it.
func (m *Manager) GivesUpRelease() bool { return m.PausedByPerson || m.HandsOver }

// ByRightToRelease orders HelmReleases that share a release: first those that
// have released it, then the oldest. The order does not follow who wrote last.
func ByRightToRelease(a, b *Manager) int {
	rank := func(m *Manager) int {
		if m.Release == m.Target.Ref() {
			return 0
		}
		return 1
	}
	return cmp.Or(rank(a)-rank(b), a.Created.Compare(b.Created), strings.Compare(a.ID.String(), b.ID.String()))
}
