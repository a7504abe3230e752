package desired

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	helmv2 "github.com/fluxcd/helm-controller/api/v2"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/fluxguard/fluxguard/internal/diff/desired/compare"
	"github.com/fluxguard/fluxguard/internal/diff/desired/live"
	"github.com/fluxguard/fluxguard/internal/diff/render"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// storageOf names a manager's release by the namespace that stores it.
func storageOf(m *Manager) objmeta.Ref {
	if m.Resource == nil {
		return m.Ref()
	}
	return objmeta.Ref{Kind: flux.Helm, Namespace: m.Installed.Storage, Name: m.Installed.Name}
}

// loadRelease takes a stored manifest as what is wanted, as helm-controller's own drift detection
// does. That is the newest one, unless someone has changed a HelmRelease's release behind its back.
func (l *Loader) loadRelease(ctx context.Context, m *Manager) error {
	stored, err := l.cluster.FindRelease(ctx, storageOf(m))
	isAbsent := errors.Is(err, live.ErrNotInstalled) && m.Resource != nil
	if err != nil && !isAbsent {
		return err
	}
	released := flux.LastRelease(m.Resource)
	mayBeFluxsDoing := released.Version == 0 || released.Status == "uninstalled" || m.Deleting || m.Applying && !m.Paused
	if isAbsent && mayBeFluxsDoing {
		m.setPending("nothing has been installed yet", cmp.Or(flux.StatusOf(m.Resource).FailingSince(), m.Created))
		return nil
	}
	if err := l.LearnSecrets(ctx, m); err != nil {
		return err
	}
	if err := l.loadRevision(ctx, m, stored, released); err != nil {
		return err
	}

	m.Revision = fmt.Sprintf("%s.v%d", stored.Name, stored.Revision)
	switch {
	case m.OutsideRelease != nil:
		m.Revision = fmt.Sprintf("%s.v%d", m.OutsideRelease.Release.Name, released.Version)
	case stored.Status != "deployed":
		m.setPending(fmt.Sprintf("release %s is %s", m.Revision, stored.Status), stored.Secret.CreationTimestamp.Time)
		return nil
	}
	if m.Resource != nil {
		l.checkUpToDate(ctx, m, released)
	}
	return nil
}

// loadRevision gives a manager its state. stored is the newest revision, and zero if there is none.
func (l *Loader) loadRevision(ctx context.Context, m *Manager, stored live.StoredRelease, released helmv2.Snapshot) error {
	inputs := fingerprint(specOf(m.Resource), stored.Secret.UID, stored.Secret.ResourceVersion, released.Version, released.LastDeployed)
	if state := l.earlierState(m, inputs); state != nil {
		m.setState(state)
		return nil
	}
	if stored.Revision == 0 {
		return l.loadAfterOutsideRelease(ctx, m, nil, compare.Writer{}, inputs)
	}
	newest, err := l.readRevision(ctx, stored)
	if err != nil {
		return err
	}
	// helm-controller stores a revision before its status tells of it.
	creator := creatorOf(stored)
	if released.Version > 0 && !newest.is(released) && creator.Manager != m.FieldManager {
		return l.loadAfterOutsideRelease(ctx, m, newest, creator, inputs)
	}
	l.learnFormerSecrets(ctx, m, newest.Config)
	return l.setRendered(m, render.Output{Objects: newest.objects}, newest.Namespace, inputs)
}

// checkUpToDate records what a HelmRelease has yet to release. Its state is still that of the last release.
func (l *Loader) checkUpToDate(ctx context.Context, m *Manager, released helmv2.Snapshot) {
	if released.Version == 0 {
		m.Stuck = append(m.Stuck, m.Unapplied("it has yet to take over "+m.Revision, m.Created))
		return
	}
	switch found, err := l.changeSince(ctx, m, released); {
	case apierrors.IsForbidden(err) || live.IsTransient(err):
		m.Unseen = append(m.Unseen, Unseen{m.ID, fmt.Sprintf("it cannot be told whether its values have changed: %v", err)})
	case err != nil:
		// The library's account may quote a Secret that is too malformed to be hidden.
		m.Stuck = append(m.Stuck, Stuck{NotReady, "a ConfigMap or Secret of its valuesFrom is missing or malformed", l.inputsWritten(ctx, m)})
	case found.what != "":
		m.Stuck = append(m.Stuck, m.Unapplied(found.what+" is not released yet", found.since))
	}
}

func (l *Loader) readRevision(ctx context.Context, stored live.StoredRelease) (*revision, error) {
	decoded, err := l.cluster.DecodeRelease(ctx, stored)
	if err != nil {
		return nil, err
	}
	objects, err := render.Decode("the manifest in "+stored.Secret.Name, []byte(decoded.Manifest))
	render.MarkAsHelms(objects, decoded.Name, decoded.Namespace)
	return &revision{decoded, objects}, err
}
