// Package exempt lets one workload, Kustomization or HelmRelease deploy during a freeze.
//
// It writes the exemption and follows it. The webhook moves the holds, since it must also put them back at the expiry.
package exempt

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/hold"
	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/internal/survey"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/internal/wake"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// fetchTimeout is the longest that a source may delay an exemption.
const fetchTimeout = 10 * time.Second

// Options describe an exemption.
type Options struct {
	Reason  string
	Expires time.Time
	// Timeout is how long to wait for Flux to resume. Zero does not wait.
	Timeout time.Duration
}

// Exempt makes an exemption in the user's name, or replaces one.
func Exempt(ctx context.Context, c *verb.Cluster, target *unstructured.Unstructured, options Options) (*verb.Result, error) {
	if !guard.CanBeExempt(kinds.Of(objmeta.IDOf(target).GroupKind())) {
		return nil, errors.New("a freeze does not cover it: exempt a workload, a Kustomization or a HelmRelease")
	}
	parallel.Start(func() (*survey.Survey, error) { return c.Managers(ctx) })
	author, err := c.User(ctx)
	if err != nil {
		return nil, err
	}
	obj := releaseOr(ctx, c, target)
	edit := func(obj *unstructured.Unstructured) error {
		hold.SetExemption(obj, &guard.Exemption{By: author, Reason: options.Reason, Expires: options.Expires})
		return nil
	}
	// A refusal comes first, before the steps that take time.
	try := c.Write
	if c.Writes() {
		try = c.Client.DryRun
	}
	exempted, err := try(ctx, obj, edit)
	if err != nil {
		return nil, err
	}

	result := &verb.Result{Object: exempted, Action: "exempt until " + options.Expires.UTC().Format(time.RFC3339)}
	looking := c.Client.Snapshot(ctx, append(c.Holds("").ManagersOf(obj), objmeta.NamespaceID(obj.GetNamespace()))...)
	e, err := newExplainer(looking, c, result, *guard.ReadExemption(exempted, c.Tools))
	if err != nil {
		return nil, err
	}
	if c.Writes() {
		for _, source := range c.Holds("").RefreshSources(looking, append([]*unstructured.Unstructured{obj}, e.paused...), min(fetchTimeout, options.Timeout)) {
			result.Warnf("%s has not fetched just now, so Flux goes on from the revision that it has", source)
		}
	}
	e.explain(looking, target, obj)
	if !c.Writes() {
		return result, nil
	}
	if result.Object, err = c.Write(ctx, obj, edit); err != nil {
		return nil, err
	}
	awaitResume(ctx, c, result, append([]*unstructured.Unstructured{obj}, e.paused...), options.Timeout)
	c.Wake(ctx, result, wake.ForExemption(e.deployers(), e.runs)...) // One that was stalled on the freeze had no hold to lift.
	return result, nil
}

// releaseOr returns a workload's HelmRelease, if it has one that the user may patch. That outlasts an upgrade which replaces the workload.
func releaseOr(ctx context.Context, c *verb.Cluster, obj *unstructured.Unstructured) *unstructured.Unstructured {
	if !kinds.Of(objmeta.IDOf(obj).GroupKind()).Frozen {
		return obj
	}
	for _, claim := range c.Tools.Claims(obj) {
		id, _ := flux.ManagerID(claim.Owner)
		if id.Kind != flux.HelmRelease || claim.IsCopied {
			continue
		}
		// Failing these, the exemption of the workload frees its release too.
		release, _ := c.Client.Get(ctx, id)
		if mayPatch, _ := c.Client.MayPatch(ctx, id); release != nil && mayPatch {
			return release
		}
	}
	return obj
}

// isHeldForFreeze reports whether a freeze, scheduled or by hand, keeps Flux from an object.
func isHeldForFreeze(obj objmeta.Object) bool {
	holds, _ := flux.HoldsOf(obj) // check reports a record that is unreadable
	return slices.ContainsFunc(flux.CausesOf(holds.Skip, holds.Pause), func(cause flux.HoldCause) bool {
		return cause.Kind == flux.ForFreeze || cause.Kind == flux.ForLock && cause.Object.IsNamespace()
	})
}

func awaitResume(ctx context.Context, c *verb.Cluster, result *verb.Result, held []*unstructured.Unstructured, timeout time.Duration) {
	if timeout == 0 {
		return
	}
	defer c.Slow.Begin("Flux to resume")()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var left []objmeta.ID
	var err error
	parallel.InOrder(c.Client.InFlight(), held, func(was *unstructured.Unstructured, awaitTurn func()) {
		id, isHeld := objmeta.IDOf(was), false
		waitErr := c.Client.Await(ctx, id, func(obj *unstructured.Unstructured) (bool, error) {
			isHeld = obj != nil && isHeldForFreeze(obj)
			return !isHeld, nil
		})
		awaitTurn()
		if err = cmp.Or(err, waitErr); isHeld && !slices.Contains(left, id) {
			left = append(left, id)
		}
	})
	switch {
	case len(left) > 0:
		result.Warnf("%s is still held, and resumes once its parent has applied it. To see why it waits: kubectl describe %s", text.FirstFew(left), left[0].Target())
	case err != nil:
		result.Warnf("could not see whether Flux has resumed: %s", verb.Describe(err))
	}
}

// Undo ends the exemption of an object, and that of a workload's release.
func Undo(ctx context.Context, c *verb.Cluster, target *unstructured.Unstructured) (*verb.Result, error) {
	result := &verb.Result{Object: target, Action: "was not exempt"}
	for _, obj := range slices.Compact([]*unstructured.Unstructured{target, releaseOr(ctx, c, target)}) {
		exemption := guard.ReadExemption(obj, c.Tools)
		if obj.GetLabels()[v1alpha1.ExemptLabel] == "" {
			continue
		}
		if exemption != nil && exemption.Declared {
			result.Warnf("the manifests of %s declare its exemption, which will come back: remove it there too", objmeta.IDOf(obj))
		}
		// An upgrade would be left half applied. Once expired, an exemption lets it finish, and the webhook then removes that.
		var remainder *guard.Exemption
		if exemption.Active(time.Now().Add(-guard.ExemptionGrace)) && isApplying(ctx, c, exemption) {
			if remainder = exemption; remainder.Active(time.Now()) {
				remainder.Expires = time.Now().Add(-time.Second)
			}
			result.Detailf("Flux may finish what it is applying")
		}
		edit := func(obj *unstructured.Unstructured) error {
			hold.SetExemption(obj, remainder)
			return nil
		}
		written, err := c.Write(ctx, obj, edit)
		if err != nil {
			return nil, err
		}
		result.Object, result.Action = written, "is no longer exempt"
	}
	return result, nil
}

// isApplying reports whether a manager that the exemption frees is applying. It is also true if that cannot be told.
func isApplying(ctx context.Context, c *verb.Cluster, exemption *guard.Exemption) bool {
	return slices.ContainsFunc(append(slices.Clone(exemption.Owners), exemption.Object.Ref()), func(ref objmeta.Ref) bool {
		id, isManager := flux.ManagerID(ref)
		if !isManager || !exemption.Frees(ref) {
			return false
		}
		manager, err := c.Client.Get(ctx, id)
		return err != nil || manager != nil && flux.ReadManager(manager).Applying
	})
}
