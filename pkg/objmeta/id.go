package objmeta

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Object is any Kubernetes object that knows its kind. Metadata is enough,
// except for an ExternalArtifact, whose spec.sourceRef is read from an
// unstructured object.
type Object interface {
	metav1.Object
	GetObjectKind() schema.ObjectKind
}

// ID identifies an object across API versions.
type ID struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
}

// IDOf returns an object's ID.
func IDOf(obj Object) ID {
	gvk := obj.GetObjectKind().GroupVersionKind()
	return ID{Group: gvk.Group, Kind: gvk.Kind, Namespace: obj.GetNamespace(), Name: obj.GetName()}
}

// NamespaceID returns the ID of a Namespace.
func NamespaceID(name string) ID { return ID{Kind: "Namespace", Name: name} }

// IsNamespace reports whether the object is a Namespace.
func (id ID) IsNamespace() bool { return id.Group == "" && id.Kind == "Namespace" }

// IsVolumeClaim reports whether the object is a PersistentVolumeClaim.
func (id ID) IsVolumeClaim() bool { return id.Group == "" && id.Kind == "PersistentVolumeClaim" }

// Home returns the object's namespace, or a Namespace's own name, as RBAC sees it.
func (id ID) Home() string {
	if id.IsNamespace() {
		return id.Name
	}
	return id.Namespace
}

// GroupKind returns the object's group and kind.
func (id ID) GroupKind() schema.GroupKind { return schema.GroupKind{Group: id.Group, Kind: id.Kind} }

// Ref drops the group.
func (id ID) Ref() Ref { return Ref{Kind: id.Kind, Namespace: id.Namespace, Name: id.Name} }

// String returns Kind/namespace/name, as Flux prints it.
func (id ID) String() string { return id.Ref().String() }

// Target returns the arguments that name the object to kubectl.
func (id ID) Target() string {
	target := strings.ToLower(id.Kind)
	if strings.Contains(id.Group, ".") && !strings.HasSuffix(id.Group, ".fluxcd.io") {
		target += "." + id.Group
	}
	target += "/" + id.Name
	if id.Namespace != "" {
		target += " -n " + id.Namespace
	}
	return target
}

const rbacGroup = "rbac.authorization.k8s.io"

// InventoryID returns namespace_name_group_Kind, as in a Flux inventory.
func (id ID) InventoryID() string {
	name := id.Name
	if id.Group == rbacGroup {
		name = strings.ReplaceAll(name, ":", "__")
	}
	return id.Namespace + "_" + name + "_" + id.Group + "_" + id.Kind
}

// ParseInventoryID is the inverse of [ID.InventoryID].
//
// Flux's own parser is in a package of cli-utils that imports kustomize and kubectl's runtime. Every replica of the
// webhook would carry those for these few lines, so a test holds this parser to that one.
func ParseInventoryID(s string) (ID, error) {
	// Only the name can have an underscore.
	parts := strings.Split(s, "_")
	n := len(parts)
	if n >= 4 {
		id := ID{Namespace: parts[0], Name: strings.Join(parts[1:n-2], "_"), Group: parts[n-2], Kind: parts[n-1]}
		if id.Group == rbacGroup {
			id.Name = strings.ReplaceAll(id.Name, "__", ":")
		}
		if id.Name != "" && id.Kind != "" {
			return id, nil
		}
	}
	return ID{}, fmt.Errorf("inventory id %q is not namespace_name_group_Kind", s)
}

// Ref names a manager. Namespace and Name are empty where a tool's marks do
// not tell them.
type Ref struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
}

// String returns Kind/namespace/name, without the parts that are empty.
func (r Ref) String() string {
	s := r.Kind
	for _, part := range []string{r.Namespace, r.Name} {
		if part != "" {
			s += "/" + part
		}
	}
	return s
}

// Names reports whether both name one manager. A missing namespace matches any.
func (r Ref) Names(other Ref) bool {
	return r.Kind == other.Kind && r.Name == other.Name &&
		(r.Namespace == other.Namespace || r.Namespace == "" || other.Namespace == "")
}

// ParseRef is the inverse of [Ref.String].
func ParseRef(s string) (Ref, error) {
	var ref Ref
	switch parts := strings.Split(s, "/"); len(parts) {
	case 1:
		ref = Ref{Kind: parts[0]}
	case 2:
		ref = Ref{Kind: parts[0], Name: parts[1]}
	case 3:
		ref = Ref{Kind: parts[0], Namespace: parts[1], Name: parts[2]}
	}
	if ref.Kind == "" || ref.String() != s {
		return Ref{}, fmt.Errorf("%q is not KIND/NAMESPACE/NAME", s)
	}
	return ref, nil
}

// CRDKind returns the group and kind of a CustomResourceDefinition.
func CRDKind() schema.GroupKind {
	return schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
}
