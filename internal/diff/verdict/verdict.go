// Package verdict finds the trouble that a change brings in: what will be refused, which data may
// be deleted, what two managers will fight over, and which references will dangle.
//
// It compares two states, and asks neither Git nor a cluster.
package verdict

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
	"github.com/fluxguard/fluxguard/internal/diff/validate"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Key names an object among all the clusters that one Flux deploys to.
type Key struct {
	// Cluster is the kubeConfig of the object's manager. It is empty for Flux's own cluster.
	Cluster string
	objmeta.ID
}

// Object is an object as one manager applies it.
type Object struct {
	Key
	Content *unstructured.Unstructured
	// Manager is zero for an object that the user applies.
	Manager Key
	// Path is that of the object's file in the diff.
	Path string
	// IsOutsideRelease is true for a chart's hook or crds/, which Helm neither patches nor prunes.
	IsOutsideRelease bool
}

// isUnchanged reports whether two versions of an object are the same.
func isUnchanged(was, is *Object) bool {
	return was.Content == is.Content || reflect.DeepEqual(was.Content.Object, is.Content.Object)
}

// State is what the managers apply on one side of a change. Those that the change cannot affect may be left out.
type State struct {
	Objects  []*Object
	Managers map[Key]*unstructured.Unstructured
	// Charts has the name in the Chart.yaml of each HelmRelease whose chart was loaded.
	Charts map[Key]string
}

func (s State) release(manager Key) flux.Release {
	return flux.Release{Object: s.Managers[manager], Chart: s.Charts[manager]}
}

// Change is what is judged.
type Change struct {
	Before, After State
	// Unseen are the managers whose objects could not be rendered before the change.
	Unseen sets.Set[Key]
	// Guessed are the managers that were rendered, after the change, without some of their variables or values.
	Guessed sets.Set[Key]
	// WithVariables are the managers in whose objects a ${NAME} may stand for a value that is not known. It may have the zero Key.
	WithVariables sets.Set[Key]
	// Validator is needed only without a cluster.
	Validator *validate.Validator
	// InCluster returns an object that is known to be in the cluster, or nil.
	InCluster func(Key) *unstructured.Unstructured
	// IsWhole is true if what is neither in a state nor InCluster can be taken not to exist.
	IsWhole bool
	// ImageKinds are those of the user's configuration file.
	ImageKinds kinds.Extra
}

// Result is what was found. Its text is not yet free of secrets.
type Result struct {
	Findings []changeset.Finding
	Notes    []string
	// IsPartial is true if a note tells of a deletion that could not be looked into.
	IsPartial bool
	// Orphans are the paths of the objects that leave Git, and stay in the cluster.
	Orphans sets.Set[string]
}

// Judge finds data loss, conflicts and broken references. It leaves refusals to the caller's dry-runs.
func Judge(change Change) Result { return newJudge(change).findAllButRefusals() }

// JudgeWithoutCluster also finds refusals. supplied are the objects that exist only in the cluster.
func JudgeWithoutCluster(ctx context.Context, change Change, supplied []*unstructured.Unstructured) (Result, error) {
	j := newJudge(change)
	j.findImmutableChanges()
	j.findInvalidObjects(ctx, supplied)
	j.findUndecryptedSecrets()
	j.findInvalidVariables()
	err := j.findRefusals(ctx, supplied)
	j.findAllButRefusals()
	j.noteRiskyMoves()
	return j.Result, err
}

// judge has the state of one judgement.
type judge struct {
	Change
	Result
	before, after index
	// protected has, for each object that may not be deleted, the protected object that it is or contains.
	protected map[Key]objmeta.ID
	deletions map[*Object]deletion
}

// index is a State by key.
type index struct {
	// claims has each manager's version of an object.
	claims   map[Key][]*Object
	managers map[Key]*flux.Manager
}

func indexOf(state State) index {
	x := index{map[Key][]*Object{}, map[Key]*flux.Manager{}}
	for _, object := range state.Objects {
		x.claims[object.Key] = append(x.claims[object.Key], object)
	}
	for key, manager := range state.Managers {
		x.managers[key] = flux.ReadManager(manager)
	}
	return x
}

// claimBy returns nil if a manager does not apply an object.
func (x index) claimBy(manager, key Key) *Object {
	if i := slices.IndexFunc(x.claims[key], func(o *Object) bool { return o.Manager == manager }); i >= 0 {
		return x.claims[key][i]
	}
	return nil
}

func (x index) has(key Key) bool { return len(x.claims[key]) > 0 || x.managers[key] != nil }

func (x index) pathOf(key Key) string {
	if claims := x.claims[key]; len(claims) > 0 {
		return claims[0].Path
	}
	return changeset.PathOf(key.ID)
}

func newJudge(change Change) *judge {
	j := &judge{Change: change, before: indexOf(change.Before), after: indexOf(change.After), deletions: map[*Object]deletion{}}
	j.Orphans = sets.New[string]()
	j.protected = j.findProtected()
	return j
}

func (j *judge) findAllButRefusals() Result {
	j.findDataLoss()
	j.findConflicts()
	j.findSharedReleases()
	j.findDanglingReferences()
	j.findCycles()
	return j.Result
}

func (j *judge) report(kind changeset.FindingKind, path, format string, args ...any) {
	j.Findings = append(j.Findings, changeset.Finding{Kind: kind, Path: path, Message: fmt.Sprintf(format, args...)})
}

func (j *judge) note(about Key, format string, args ...any) {
	j.Notes = append(j.Notes, about.String()+": "+fmt.Sprintf(format, args...))
}
