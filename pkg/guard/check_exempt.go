package guard

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// checkExempt judges a write that makes or changes an exemption. Whoever may patch the object may end one. It refuses:
//   - one that is incomplete, lasts too long, or names another author than its user (ExemptionInvalid);
//   - one by a user without the right to override (ExemptionForbidden).
func (g *Guard) checkExempt(ctx context.Context, req *review) (Verdict, error) {
	if req.isDelete() || !changesExemption(req) || g.onlyShortensExemption(req) {
		return Verdict{}, nil
	}
	dropsItsKeys := req.isUpdate() && req.Old.GetLabels()[v1alpha1.ExemptLabel] != "" && req.FieldManager != v1alpha1.FieldManager
	if dropsItsKeys && rolloutUndoHint(req) != "" {
		return deny(CodeExemptionInvalid, "%s is exempt, and one write may not change both it and its exemption%s", req.ID, rolloutUndoHint(req)), nil
	}
	if err := g.validateExemption(req); err != nil {
		return deny(CodeExemptionInvalid, "%s cannot be exempt: %v. To make a valid exemption: kubectl fluxguard exempt %s --for 30m -m REASON",
			req.ID, err, req.ID.Target()), nil
	}
	if everywhere, err := g.Cluster.MayOverride(ctx, req.User, ""); everywhere || err != nil {
		return Verdict{}, err
	}
	namespaces, err := g.namespacesOpenedBy(ctx, req)
	if err != nil {
		return Verdict{}, err
	}
	for _, namespace := range namespaces {
		if mayOverride, err := g.Cluster.MayOverride(ctx, req.User, namespace); err != nil {
			return Verdict{}, err
		} else if !mayOverride {
			return deny(CodeExemptionForbidden, "%s may not exempt %s without the RBAC verb override on locks.fluxguard.io in the namespace %s. "+
				"Ask someone with the ClusterRole fluxguard-overrider", quoteIfNeeded(req.User.Username), req.ID, namespace), nil
		}
	}
	return Verdict{}, nil
}

func changesExemption(req *review) bool {
	label := objmeta.Key{Label: v1alpha1.ExemptLabel}
	value := req.New.GetLabels()[label.Label]
	if value == "" || strings.EqualFold(value, "false") || label.Copied(req.New) {
		return false
	}
	return req.isCreate() || req.Old.GetLabels()[label.Label] != value || slices.ContainsFunc(v1alpha1.ExemptionAnnotations(), func(key string) bool {
		return stringAt(req.Old, "metadata", "annotations", key) != stringAt(req.New, "metadata", "annotations", key)
	})
}

func (g *Guard) onlyShortensExemption(req *review) bool {
	if req.isCreate() {
		return false
	}
	was, is := ReadExemption(req.Old, g.Tools), ReadExemption(req.New, g.Tools)
	return was != nil && is != nil && was.By == is.By && was.Reason == is.Reason && is.Expires.Before(was.Expires)
}

func (g *Guard) validateExemption(req *review) error {
	switch e := ReadExemption(req.New, g.Tools); {
	case e == nil:
		return fmt.Errorf("label %s must be true or false", v1alpha1.ExemptLabel)
	case !CanBeExempt(req.kind):
		return errors.New("only a workload, a Kustomization or a HelmRelease can be")
	case e.By != req.User.Username:
		return fmt.Errorf("annotation %s must be your user name, %s", v1alpha1.ExemptByAnnotation, quoteIfNeeded(req.User.Username))
	case strings.TrimSpace(e.Reason) == "" || utf8.RuneCountInString(e.Reason) > MaxReasonLength:
		return fmt.Errorf("annotation %s must give a reason of up to %d characters", v1alpha1.ExemptReasonAnnotation, MaxReasonLength)
	case e.Expires.IsZero() || e.Expires.Sub(req.now()) > MaxExemption+FreezeLead: // The client's clock may be ahead.
		return fmt.Errorf("annotation %s must be an RFC 3339 time within 30 days", v1alpha1.ExemptExpiresAnnotation)
	}
	return nil
}

// namespacesOpenedBy returns where an exemption lets workloads change, and the other frozen Namespaces in which it lets Flux change other kinds.
func (g *Guard) namespacesOpenedBy(ctx context.Context, req *review) ([]string, error) {
	var opened []string
	if req.kind.Manager {
		opened = namespacesOf(flux.ReadManager(req.current()), func(id objmeta.ID) bool { return kinds.Of(id.GroupKind()).Frozen })
	}
	if len(opened) == 0 {
		opened = []string{req.ID.Namespace}
	}
	managers, err := g.Cluster.Managers(ctx, Cached)
	if err != nil {
		return nil, err
	}
	running := ReadExemption(req.New, g.Tools).NeedsRunning(managers)
	for _, m := range managers {
		if !slices.Contains(running, m.Ref()) {
			continue
		}
		for _, name := range namespacesOf(m, func(id objmeta.ID) bool { return id.Namespace != "" }) {
			namespace, err := g.Cluster.Object(ctx, objmeta.NamespaceID(name), Cached)
			if err != nil {
				return nil, err
			}
			if namespace != nil && (namespace.GetLabels()[v1alpha1.FreezeLabel] != "" || g.lockOn(namespace).Active(req.now())) {
				opened = append(opened, name)
			}
		}
	}
	slices.Sort(opened)
	return slices.Compact(opened), nil
}

// namespacesOf returns where a manager has objects that pass a test.
func namespacesOf(m *flux.Manager, test func(objmeta.ID) bool) (names []string) {
	for id := range m.Inventory.All() {
		if test(id) && !slices.Contains(names, id.Home()) {
			names = append(names, id.Home())
		}
	}
	return names
}
