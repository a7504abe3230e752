// Package desired works out what a cluster's managers want: Kustomizations,
// HelmReleases, plain Helm releases, ResourceSets and FluxInstances.
//
// [Select] finds the managers, a [Loader] renders what each one wants, and [FetchLive]
// pairs that with what is in the cluster. Packages drift and preview compare the pairs.
package desired

import (
	"time"

	"github.com/fluxcd/pkg/ssa/jsondiff"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/report/redact"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

// Manager is a manager and, once it is loaded, what it wants.
type Manager struct {
	*flux.Manager
	// Resource is the manager's own object. A plain Helm release has none.
	Resource *unstructured.Unstructured
	// FieldManager is the name that it writes under.
	FieldManager string
	// Filter picks the objects of interest. Nil means all, and then the managers among them are followed.
	Filter func(objmeta.ID) bool

	*State
	// Revision is what State was made from.
	Revision string
	// Pending says what the manager has yet to apply, if anything.
	Pending string
	// Stuck has that and whatever else keeps Git from the cluster, and Unseen what could not be checked for it.
	Stuck  []Stuck
	Unseen []Unseen
	// InputsWritten is when a Kustomization's spec or variables were last written.
	InputsWritten time.Time
	// FromPath is true when a directory stands in for the manager's source.
	FromPath bool
	// MayHaveNewInputs is true when what it wants may have changed with no sign
	// in its status, as when it takes variables from a ConfigMap.
	MayHaveNewInputs bool
	// Skipped says why there is nothing to compare, and Err why State could not be loaded.
	Skipped string
	Err     error

	// label=labelValue is on the objects that it applies.
	label, labelValue string
}

// Unseen is an object that could not be looked at, and why.
type Unseen struct {
	Object objmeta.ID `json:"object"`
	Reason string     `json:"reason"`
}

// State is what a manager wants.
type State struct {
	Objects []*Object
	// Secrets are the values in them that must not be printed.
	Secrets *redact.Values
	// Fingerprint is the same for the same inputs. It is empty if the state must not be reused.
	Fingerprint string
	// Undefined are the variables that have neither a value nor a default.
	Undefined []string
	// OutsideRelease is set if someone has changed a HelmRelease's release with Helm.
	OutsideRelease *OutsideRelease

	ignore jsondiff.CompiledIgnoreRules
}

// Object is one object that a manager wants.
type Object struct {
	ID objmeta.ID
	// Kind is nil when the cluster does not serve it.
	Kind *meta.RESTMapping
	// Wanted is nil when only an inventory lists the object.
	Wanted *unstructured.Unstructured
	// Encrypted is true when Wanted has SOPS ciphertext.
	Encrypted bool
}

// IsSecret reports whether the object is a Secret.
func (o *Object) IsSecret() bool { return o.ID.Group == "" && o.ID.Kind == "Secret" }

// ManagerOf returns the manager that an object is, not yet loaded.
func ManagerOf(resource *unstructured.Unstructured) *Manager {
	return newManager(flux.ReadManager(resource), resource)
}

func plainRelease(ref objmeta.Ref) *Manager {
	return newManager(&flux.Manager{ID: objmeta.ID{Kind: flux.Helm, Namespace: ref.Namespace, Name: ref.Name}, Release: ref, Prunes: true}, nil)
}

func newManager(manager *flux.Manager, resource *unstructured.Unstructured) *Manager {
	tool, _ := owners.BuiltinTools().Find(manager.ID.Kind)
	m := &Manager{
		Manager: manager, Resource: resource, State: &State{Secrets: &redact.Values{}},
		FieldManager: tool.FieldManagers[0], label: tool.Name.Label, labelValue: manager.ID.Name,
	}
	if m.IsHelm() {
		m.label, m.labelValue = render.HelmLabel, render.HelmLabelValue
	}
	return m
}

// IsHelm reports whether the manager is a HelmRelease or a plain Helm release.
func (m *Manager) IsHelm() bool { return m.ID.Kind == flux.Helm || m.ID.Kind == flux.HelmRelease }

// Covers reports whether an object is of interest.
func (m *Manager) Covers(id objmeta.ID) bool { return m.Filter == nil || m.Filter(id) }

// IsManager reports whether an object is of a kind of manager that can be loaded.
func IsManager(id objmeta.ID) bool { return flux.IsManager(id) && canBeLoaded(id.Kind) }

func canBeLoaded(managerKind string) bool {
	return managerKind != flux.ArtifactGenerator && managerKind != flux.Application
}
