package freeze

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/pkg/owners"
)

func named(name string) *v1alpha1.Freeze {
	resource := &v1alpha1.Freeze{ObjectMeta: metav1.ObjectMeta{Name: name}}
	resource.SetGroupVersionKind(v1alpha1.GroupVersion().WithKind(Kind().Kind))
	return resource
}

// New checks a name and a spec.
func New(name string, spec v1alpha1.FreezeSpec) (*v1alpha1.Freeze, *guard.Freeze, error) {
	if len(validation.IsDNS1123Subdomain(name)) > 0 {
		return nil, nil, fmt.Errorf("the name %q must have only small letters, digits, hyphens and dots", name)
	}
	resource := named(name)
	resource.Spec = spec
	parsed, err := guard.ParseFreeze(resource)
	if err == nil && !parsed.Contains(time.Now()) && parsed.NextChange(time.Now()).IsZero() {
		err = errors.New("its dates are in the past")
	}
	return resource, parsed, err
}

// Add stores a Freeze from [New], or replaces the spec of the one with its name. It waits for up to timeout until the webhook has marked its Namespaces.
func Add(ctx context.Context, c *verb.Cluster, wanted *v1alpha1.Freeze, parsed *guard.Freeze, timeout time.Duration) (*verb.Result, error) {
	store, err := c.OwnKinds()
	if err != nil {
		return nil, err
	}
	resource := named(wanted.Name)
	operation, err := controllerutil.CreateOrUpdate(ctx, store, resource, func() error {
		resource.Spec = wanted.Spec
		return nil
	})
	if err != nil {
		return nil, explainMissingKind(err)
	}
	resource.TypeMeta = wanted.TypeMeta
	result := &verb.Result{Object: resource, Action: string(operation)}
	warnIfDeclared(result, resource, c.Tools)
	WarnIfItStaysShut(result, parsed)
	explain(ctx, c, parsed, result)
	if c.Writes() && timeout > 0 {
		err = awaitStatus(ctx, c, resource, timeout)
	}
	return result, err
}

func awaitStatus(ctx context.Context, c *verb.Cluster, resource *v1alpha1.Freeze, timeout time.Duration) error {
	defer c.Slow.Begin("the webhook to take up Freeze/%s", resource.Name)()
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := c.Client.Await(ctx, objmeta.IDOf(resource), func(obj *unstructured.Unstructured) (bool, error) {
		if obj == nil {
			return false, errors.New("it has been deleted")
		}
		var current v1alpha1.Freeze
		err := runtime.DefaultUnstructuredConverter.FromUnstructured(obj.Object, &current)
		active := meta.FindStatusCondition(current.Status.Conditions, v1alpha1.ConditionActive)
		if active != nil && active.ObservedGeneration >= resource.Generation && active.Reason == v1alpha1.ReasonNotMarked {
			return false, fmt.Errorf("it is stored, but does not cover every Namespace yet: %s", active.Message)
		}
		return active != nil && active.ObservedGeneration >= resource.Generation, err
	})
	if wait.Interrupted(err) {
		return fmt.Errorf("Freeze/%s is stored, but no webhook has taken it up within %s: run kubectl fluxguard check", resource.Name, timeout) //nolint:staticcheck // It starts with a kind.
	}
	return err
}

// explain says what a Freeze selects, when, and who else will wait for it.
func explain(ctx context.Context, c *verb.Cluster, f *guard.Freeze, result *verb.Result) {
	namespaces, err := readNamespaces(ctx, c.Client)
	row := RowOf(f, namespaces, time.Now())
	switch {
	case err != nil:
		result.Warnf("could not list the Namespaces: %s", verb.Describe(err))
	case len(row.Namespaces) == 0:
		result.Warnf("it selects no Namespace now. It never selects kube-system, fluxguard-system or the namespace of Flux's controllers")
	default:
		result.Detailf("selects %s: %s", text.Count(len(row.Namespaces), "Namespace"), strings.Join(row.Namespaces, ", "))
	}
	if len(row.Windows) > 0 && f.Contains(time.Now()) {
		result.Detailf("in force now: %s", row.Windows[0].Format(f.Zone()))
	} else if len(row.Windows) > 0 {
		result.Detailf("next window: %s", row.Windows[0].Format(f.Zone()))
	}
	if row.HoldsFlux {
		result.Warnf("it starts without the two minutes that let Flux finish, so a helm upgrade that is running now may be caught halfway")
	}
	managers, err := c.Managers(ctx)
	if err != nil || len(managers.Gaps()) > 0 {
		result.Warnf("could not see every manager, so others than those named may have to wait")
	}
	if err != nil {
		return
	}
	freezes, _, _ := Read(ctx, c.Client) // Without the Freezes, a manager that applies one is named as refused.
	row.NameManagers(freezes, managers.All())
	result.Details = append(result.Details, row.Notes()...)
	for _, dependant := range row.dependantsElsewhere(managers) {
		result.Detailf("%s deploys elsewhere, and will wait for what it depends on", dependant)
	}
}

// WarnIfItStaysShut warns of a schedule under which Flux does not resume when its author would expect that.
func WarnIfItStaysShut(result *verb.Result, f *guard.Freeze) {
	now := time.Now()
	if opens, closes := f.ShortOpening(now); !opens.IsZero() {
		result.Warnf("Flux will not deploy in the opening from %s, because it is held from two minutes before each window. Leave more than two minutes between windows",
			Window{opens, closes}.Format(f.Zone()))
	}
	if f.Contains(now) && f.NextChange(now).IsZero() {
		result.Warnf("its spans leave no gap, so it never opens")
	}
}

// Remove deletes a Freeze. The webhook then lifts its holds.
func Remove(ctx context.Context, c *verb.Cluster, name string) (*verb.Result, error) {
	store, err := c.OwnKinds()
	if err != nil {
		return nil, err
	}
	resource := named(name)
	err = store.Get(ctx, client.ObjectKeyFromObject(resource), resource)
	if err == nil && c.DryRun != verb.DryRunClient {
		err = store.Delete(ctx, resource.DeepCopy())
	}
	if apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("there is no Freeze %q: see kubectl fluxguard freeze list", name)
	}
	if err != nil {
		return nil, explainMissingKind(err)
	}
	resource.TypeMeta = named(name).TypeMeta
	result := &verb.Result{Object: resource, Action: "removed"}
	if meta.IsStatusConditionTrue(resource.Status.Conditions, v1alpha1.ConditionActive) {
		result.Detailf("its window ends, and Flux deploys what has waited in %s, where nothing else freezes that", text.Count(int(resource.Status.Namespaces), "Namespace"))
	}
	warnIfDeclared(result, resource, c.Tools)
	return result, nil
}

func warnIfDeclared(result *verb.Result, resource *v1alpha1.Freeze, tools owners.Tools) {
	for _, claim := range tools.Claims(resource) {
		result.Warnf("%s declares this Freeze, and will put it back as it was: change it there too", claim.Owner)
	}
}
