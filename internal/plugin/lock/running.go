package lock

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/internal/text"
	"github.com/fluxguard/fluxguard/internal/wake"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

const (
	// restoreInterval is how long an upgrade's pod template may outlive its write.
	restoreInterval = time.Second
	// answerTimeout is how long an idle helm-controller may take to answer a request.
	answerTimeout = 2 * time.Second
)

// warnOfUpgrade says at once why a rollback cannot have the release to itself.
func (l *Locker) warnOfUpgrade(release objmeta.ID) {
	l.Notify("%s is in the middle of an upgrade, and Flux cannot be made to cancel it.", release)
	l.Notify("Warning: the hooks of that upgrade may still run, and so may its remediation if the upgrade fails.")
}

// outwait keeps the good pod templates in place until helm-controller is done with a suspended HelmRelease.
func (r *releaseRollback) outwait(ctx context.Context, id objmeta.ID) error {
	if isBusy, err := r.isBusy(ctx, id); !isBusy || err != nil {
		return err
	}
	timeout := r.options.Timeout
	if !r.options.HasTimeout {
		timeout = max(timeout, r.release.UpgradeTimeout()+r.release.Timeout())
	}
	r.warnOfUpgrade(id)
	r.show("restoring the pod templates of revision %d now, and waiting up to %s for the upgrade to end. Then the Helm rollback does this:", r.plan.Revision, timeout)

	restorer, deadline := r.release.NewRestorer(r.plan), time.Now().Add(timeout)
	var restoreErr error
	return wait.PollUntilContextCancel(ctx, restoreInterval, true, func(ctx context.Context) (bool, error) {
		changed, err := restorer.Restore(ctx)
		if len(changed) > 0 {
			r.Notify("restored the pod template of %s", text.FirstFew(changed))
		}
		if err != nil && restoreErr == nil && ctx.Err() == nil {
			r.Notify("Warning: %s. It is tried again until the upgrade has ended", verb.Describe(err))
		}
		restoreErr = err

		switch helmRelease, err := r.Client.Get(ctx, id); {
		case err != nil:
			return false, err
		case helmRelease == nil:
			return false, errors.New("it has been deleted")
		case isIdle(helmRelease):
			return true, nil
		case time.Now().Before(deadline):
			return false, nil
		case restoreErr != nil:
			return false, fmt.Errorf("its upgrade is still running after %s: %w", timeout, restoreErr)
		}
		return false, fmt.Errorf("the pod templates are restored, but its upgrade is still running after %s", timeout)
	})
}

// isBusy asks a suspended HelmRelease to reconcile, which its controller answers only once it is idle. The status alone does not tell:
// it lags behind an upgrade that has just begun, and outlives one whose controller was restarted.
func (r *releaseRollback) isBusy(ctx context.Context, id objmeta.ID) (isBusy bool, err error) {
	if err := wake.Ask(ctx, r.Client, id.Ref()); err != nil {
		return false, err
	}
	defer r.Slow.Begin("helm-controller to say whether it is upgrading %s", id)()
	deadline := time.Now().Add(answerTimeout)
	err = r.Client.Await(ctx, id, func(helmRelease *unstructured.Unstructured) (bool, error) {
		if helmRelease == nil {
			return true, nil
		}
		isBusy = !isIdle(helmRelease)
		return flux.HasAnswered(helmRelease) || time.Now().After(deadline), nil
	})
	return isBusy, err
}

func isIdle(helmRelease *unstructured.Unstructured) bool {
	return flux.HasAnswered(helmRelease) || !flux.ReadManager(helmRelease).Applying
}

// hasWritten reports whether a manager that is applying has already written a workload's pod template. All that is
// left is then a wait for health, which may be one for the very Pods that the rollback is to replace.
func hasWritten(manager, workload *unstructured.Unstructured) bool {
	began := flux.StatusOf(manager).Condition("Reconciling")
	return began.Type != "" && slices.ContainsFunc(workload.GetManagedFields(), func(entry metav1.ManagedFieldsEntry) bool {
		isTemplate := entry.Manager != v1alpha1.FieldManager && entry.FieldsV1 != nil && strings.Contains(entry.FieldsV1.GetRawString(), `"f:template"`)
		return isTemplate && entry.Time != nil && !entry.Time.Before(&began.LastTransitionTime)
	})
}
