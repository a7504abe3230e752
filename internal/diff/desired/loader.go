package desired

import (
	"context"
	"errors"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/internal/diff/desired/live"
	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/internal/diff/source/artifact"
	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Options adjust a Loader. The zero value works.
type Options struct {
	// Path is a directory that stands in for the source of the one selected manager.
	Path string
	// PathVersion must change for Path to be built again: a directory has no digest.
	PathVersion int
	// AllowEmptyPath takes a Path without manifests to mean that all is pruned, and not for a mistake.
	AllowEmptyPath bool
	// Earlier has states from an earlier Loader, by manager. One with the same inputs is not rendered again.
	Earlier  map[objmeta.ID]*State
	Progress parallel.Progress
}

// Loader renders what managers want, from what their sources have now.
type Loader struct {
	options   Options
	cluster   *live.Cluster
	artifacts *artifact.Store
	renderer  *render.Renderer
	// workingCopy is nil without a Path.
	workingCopy *workingCopy
	// assumed has the objects of [Loader.Assume].
	assumed map[objmeta.ID]*unstructured.Unstructured
	renders atomic.Int64
}

// NewLoader returns a Loader for the selected managers, and those below them. Close it when done.
func NewLoader(cluster *live.Cluster, selected []*Manager, options Options) (*Loader, error) {
	workingCopy, err := openWorkingCopy(options.Path, selected)
	if err != nil {
		return nil, err
	}
	return &Loader{
		options: options, cluster: cluster, artifacts: artifact.NewStore(cluster.Artifacts), workingCopy: workingCopy,
		renderer: render.NewRenderer(), assumed: map[objmeta.ID]*unstructured.Unstructured{},
	}, nil
}

// Close ends the workers, and removes the artifacts that were downloaded.
func (l *Loader) Close() error {
	l.renderer.Close()
	return l.artifacts.Close()
}

// Renders returns how many states the Loader has rendered, and not reused.
func (l *Loader) Renders() int64 { return l.renders.Load() }

// Assume makes later loads take variables and values from an object, in place of the cluster's version of it.
// It reports whether the object differs from what was assumed before.
func (l *Loader) Assume(object *unstructured.Unstructured) bool {
	id := objmeta.IDOf(object)
	isNews := !reflect.DeepEqual(l.assumed[id], object)
	l.assumed[id] = object
	return isNews
}

// HasAssumedInputs reports whether a manager takes variables or values from an object of [Loader.Assume].
func (l *Loader) HasAssumedInputs(m *Manager) bool {
	return slices.ContainsFunc(render.References(m.Resource), func(id objmeta.ID) bool { return l.assumed[id] != nil })
}

// UsesPath reports whether Path stands in for a manager's source.
func (l *Loader) UsesPath(m *Manager) bool {
	_, local := l.workingCopy.checkout(m, m.sourcePath())
	return local
}

// lookup is a render.Lookup.
func (l *Loader) lookup(ctx context.Context, kind, namespace, name string) (*unstructured.Unstructured, error) {
	if object := l.assumed[objmeta.ID{Kind: kind, Namespace: namespace, Name: name}]; object != nil {
		return object, nil
	}
	return l.cluster.Lookup(ctx, kind, namespace, name)
}

// LoadAll loads managers, and then the managers among their objects, and returns them all.
// Each is loaded once, so cycles end. A failure goes into that manager's Err.
func (l *Loader) LoadAll(ctx context.Context, managers []*Manager) []*Manager {
	known := map[objmeta.ID]bool{}
	for _, m := range managers {
		known[m.ID] = true
	}
	for loaded := 0; loaded < len(managers); {
		level := managers[loaded:]
		loaded = len(managers)
		step := l.options.Progress.Start("rendering", len(level))
		parallel.Each(level, func(m *Manager) {
			m.Err = l.load(ctx, m)
			l.checkReadiness(ctx, m)
			step()
		})
		for _, m := range level {
			for _, id := range m.children() {
				if known[id] {
					continue
				}
				known[id] = true
				if child := l.readChild(ctx, id); child != nil {
					managers = append(managers, child)
				}
			}
		}
	}
	return managers
}

// children returns the managers to follow. It also goes by the inventory, so
// that a manager which cannot be rendered hides none below it.
func (m *Manager) children() []objmeta.ID {
	if m.Filter != nil || m.Remote {
		return nil
	}
	var ids []objmeta.ID
	for _, object := range m.Objects {
		ids = append(ids, object.ID)
	}
	return slices.DeleteFunc(slices.AppendSeq(ids, m.Inventory.All()), func(id objmeta.ID) bool {
		return !strings.Contains(id.Group, "fluxcd.") || !IsManager(id) // the first test is much cheaper
	})
}

// readChild reads a manager that another one applies. It returns nil if the manager is missing, which its parent reports.
func (l *Loader) readChild(ctx context.Context, id objmeta.ID) *Manager {
	// One list serves all the siblings; if it is forbidden, Get asks by name.
	_, _ = l.cluster.List(ctx, id.GroupKind(), id.Namespace)
	resource, err := l.cluster.Get(ctx, id)
	switch {
	case apierrors.IsNotFound(err) || meta.IsNoMatchError(err):
		return nil
	case err != nil:
		m := newManager(&flux.Manager{ID: id}, nil)
		m.Err = err
		return m
	}
	return ManagerOf(resource)
}

func (l *Loader) load(ctx context.Context, m *Manager) (err error) {
	switch {
	case m.Err != nil:
		return m.Err
	case m.Remote:
		m.Skipped = "it deploys to another cluster"
		return nil
	case m.ID.Kind == flux.Kustomization:
		return l.LoadKustomization(ctx, m)
	case l.workingCopy != nil && l.workingCopy.manager == m.Ref():
		return errors.New("only a Kustomization can be compared with a path; for a chart, see diff")
	case m.IsHelm():
		return l.loadRelease(ctx, m)
	}
	// Only Flux Operator can render its own kinds, so their inventory is all that is known.
	if !m.Inventory.Complete() {
		m.setPending("nothing has been applied yet", m.Created)
	}
	m.Fingerprint = "inventory"
	m.Objects, err = l.Listed(m.Inventory)
	return err
}

// earlierState returns what an earlier Loader rendered for a manager from the same inputs, or nil.
func (l *Loader) earlierState(m *Manager, fingerprint string) *State {
	if earlier := l.options.Earlier[m.ID]; earlier != nil && earlier.Fingerprint == fingerprint {
		return earlier
	}
	return nil
}

// setRendered gives a manager the state that a render comes to.
func (l *Loader) setRendered(m *Manager, output render.Output, namespace, fingerprint string) error {
	l.renders.Add(1)
	state, err := l.prepare(m, output, namespace, fingerprint)
	if err == nil {
		m.setState(state)
	}
	return err
}

// setState replaces a manager's state, and carries over the secret values that are known so far.
func (m *Manager) setState(state *State) {
	state.Secrets.Merge(m.Secrets)
	m.State = state
}
