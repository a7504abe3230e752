// Package kinds is the table of what fluxguard knows about each kind of object:
// one row a kind, one column a fact.
//
// The rules read it, and "make generate" derives the webhook configuration, the
// RBAC and docs/reference/kinds.md from it. A kind without a row can still be locked,
// protected and transferred.
package kinds

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

//go:generate go run ../../hack/kinds ../..

// Kind is one row of the table.
type Kind struct {
	Group, Kind string
	// Resource is the plural name.
	Resource      string
	ClusterScoped bool

	// PodSpec is the path to the pod spec, with dots. The poison rule judges the
	// images there, and a lock keeps what those Pods refer to.
	PodSpec string
	// Images has, with spaces, the paths of the image fields of an operator's resource, such as
	// spec.containers[].image. The poison rule judges those. It does not make the kind a workload.
	Images string
	// Frozen is true if a lock on a Namespace covers its objects of this kind.
	Frozen bool
	// Tracked is true if the webhook watches the locks on this kind, and may patch it to set and lift holds.
	Tracked bool
	// StoresData is true if a deletion loses something that no reconcile brings back.
	StoresData bool
	// OwnsClaims is true if objects of this kind are known to own volume claims, which then go with them.
	// diff goes by this, since it cannot see the claims. The webhook goes by their ownerReferences, whatever the kind.
	OwnsClaims bool
	// OneOwner is true if the owner rule guards this kind without the component owner-all-kinds.
	OneOwner bool
	// Manager is true if objects of this kind apply other objects, and list them in an inventory.
	Manager bool
	// Pause is how Flux is told to stop reconciling an object of this kind.
	Pause Pause

	// Replacement is true if controllers create this kind to keep an existing
	// workload running. A banned image is then only warned about.
	Replacement bool
	// RunsOnce is true if each new object is new work, which a banned image always stops.
	RunsOnce bool
	// UsedByPods is true if a Pod can refer to this kind, and cannot start without it.
	UsedByPods bool
	// Generated is true if kustomize can generate this kind, with a hash of the content in the name.
	Generated bool
	// FluxV1Lock is true if Flux v1 could lock this kind with an annotation.
	FluxV1Lock bool
}

// Pause is the switch that stops an object's reconciliation. The zero value means that there is none.
type Pause struct {
	// Suspend is true if the switch is spec.suspend.
	Suspend bool
	// Annotation, if set, pauses the object when its value is "disabled".
	Annotation string
}

// GroupKind returns the row's group and kind.
func (k Kind) GroupKind() schema.GroupKind { return schema.GroupKind{Group: k.Group, Kind: k.Kind} }

// IsWorkload reports whether the kind is a Pod, or has a pod template.
func (k Kind) IsWorkload() bool { return k.PodSpec != "" }

// HasImages reports whether the poison rule judges the kind.
func (k Kind) HasImages() bool { return k.IsWorkload() || k.Images != "" }

// ImagePaths returns each path of Images as its fields. A field that is a list ends in [].
func (k Kind) ImagePaths() (paths [][]string) {
	for path := range strings.FieldsSeq(k.Images) {
		paths = append(paths, strings.Split(path, "."))
	}
	return paths
}

// IsPausable reports whether a hold can pause the kind.
func (k Kind) IsPausable() bool { return k.Pause != Pause{} }

// Of returns a kind's row. For a kind that has none, every fact is false or empty.
func Of(kind schema.GroupKind) Kind {
	for row := range All {
		if row.GroupKind() == kind {
			return row
		}
	}
	return Kind{Group: kind.Group, Kind: kind.Kind}
}

// Where returns the rows that pass a test, in the order of the table.
func Where(test func(Kind) bool) []Kind {
	var rows []Kind
	for row := range All {
		if test(row) {
			rows = append(rows, row)
		}
	}
	return rows
}

// GroupKinds returns the group and kind of each row.
func GroupKinds(rows []Kind) []schema.GroupKind {
	groupKinds := make([]schema.GroupKind, len(rows))
	for i, row := range rows {
		groupKinds[i] = row.GroupKind()
	}
	return groupKinds
}
