package gate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/diff/preview"
	"github.com/fluxguard/fluxguard/internal/diff/report/changeset"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/parallel"
	"github.com/fluxguard/fluxguard/internal/plugin/pin"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/internal/survey"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Options describe an approval.
type Options struct {
	// Revision is the user's text for the revision. Without one, it is the newest of the followed source.
	Revision string
	Reason   string
	// Timeout is for each wait on Flux.
	Timeout time.Duration
	// Confirm gets the preview before anything moves. An error leaves the target where it is.
	Confirm func(*pin.Preview) error
}

// Approve moves a gate, or a pinned Kustomization, to exactly the revision that Confirm was shown.
func Approve(ctx context.Context, c *verb.Cluster, target *unstructured.Unstructured, options Options) (*verb.Result, error) {
	if gate := guard.ReadGate(target); gate != nil {
		return approveGate(ctx, c, target, gate, options)
	}
	if m := flux.ReadManager(target); m.ID.Kind == flux.Kustomization && m.IsPinnedWith(m.ID) {
		return approvePin(ctx, c, target, options)
	} else if m.ID.Kind == flux.Kustomization {
		return nil, fmt.Errorf("it is not pinned. If it is behind a gate, approve that: kubectl fluxguard approve %s", flux.SourceID(m.Source).Target())
	}
	return nil, errors.New("it is neither a gate nor a pinned Kustomization. To see the gates: kubectl fluxguard gate list -A")
}

func approveGate(ctx context.Context, c *verb.Cluster, source *unstructured.Unstructured, gate *guard.Gate, options Options) (*verb.Result, error) {
	user, err := c.User(ctx)
	if err != nil {
		return nil, err
	}
	followed, revision, err := choose(c.Client.Snapshot(ctx), c, source, gate, options)
	if err != nil {
		return nil, err
	}
	if !gate.KeepsOut(revision) {
		// An earlier run may have failed, or have been interrupted.
		result := &verb.Result{Object: source, Action: "is at " + revision + " already"}
		return result, awaitGate(ctx, c, gate.Object, revision, options.Timeout, result)
	}
	approve := func(source *unstructured.Unstructured) error {
		if now := flux.HeldRevision(source); now != gate.Approved {
			return fmt.Errorf("someone has moved it to %s since the preview. To see the new preview, run the command again", now)
		}
		objmeta.SetAnnotation(source, v1alpha1.ApprovedByAnnotation, user)
		objmeta.SetAnnotation(source, v1alpha1.ApprovedAtAnnotation, time.Now().UTC().Format(time.RFC3339))
		objmeta.SetAnnotation(source, v1alpha1.ApprovalReasonAnnotation, options.Reason)
		return flux.HoldAt(source, revision)
	}
	listManagers := parallel.Start(func() (*survey.Survey, error) { return c.Managers(ctx) })
	// A refusal comes first, before the steps that take time.
	if c.DryRun != verb.DryRunClient {
		if _, err := c.Client.DryRun(ctx, source, approve); err != nil {
			return nil, withApproverRole(err)
		}
	}
	managers, err := listManagers()
	if err != nil {
		return nil, err
	}
	var targets []objmeta.ID
	for _, m := range behind(gate.Object, managers.All()) {
		targets = append(targets, m.ID)
	}
	shown := &pin.Preview{Target: gate.Object, From: gate.Approved, Revision: revision}
	standIn := preview.Options{Revision: &preview.Revision{Sources: []objmeta.Ref{gate.Object.Ref()}}}
	if err := shown.ShowAt(ctx, c, followed, targets, standIn, options.Timeout); err != nil {
		return nil, err
	}
	if gaps := managers.Gaps(); len(gaps) > 0 {
		shown.Sections = append(shown.Sections, changeset.Section{Notes: []string{"more managers may be behind the gate: " + gaps[0]}, IsPartial: true})
	}
	if err := cmp.Or(shown.CheckBans(), ctx.Err()); err != nil {
		return nil, err
	}
	if err := options.Confirm(shown); err != nil {
		return nil, err
	}
	moved, err := c.Write(ctx, source, approve)
	if err != nil {
		return nil, err
	}
	result := &verb.Result{Object: moved, Action: "approved at " + revision}
	if len(targets) == 0 {
		result.Detailf("no manager is behind it yet")
	}
	return result, awaitGate(ctx, c, gate.Object, revision, options.Timeout, result)
}

func awaitGate(ctx context.Context, c *verb.Cluster, gate objmeta.ID, revision string, timeout time.Duration, result *verb.Result) error {
	if !c.Writes() || timeout == 0 {
		return nil
	}
	if _, err := pin.AwaitRevision(ctx, c, gate, revision, timeout); err != nil {
		return err
	}
	return awaitManagers(ctx, c, gate.Ref(), revision, timeout, result)
}

// withApproverRole names the role for a refusal by RBAC, or by the policy that confines on-call.
func withApproverRole(err error) error {
	if _, isOurs := guard.DenialOf(err); apierrors.IsForbidden(err) && !isOurs {
		return errors.New("you may not move this gate. To be allowed that, ask for the ClusterRole fluxguard-approver")
	}
	return err
}

// choose returns the revision to approve, and a source to fetch it from.
func choose(ctx context.Context, c *verb.Cluster, source *unstructured.Unstructured, gate *guard.Gate, options Options) (*unstructured.Unstructured, string, error) {
	var followed *unstructured.Unstructured
	var err error
	if gate.Follows.Name != "" {
		followed, err = c.Client.Get(ctx, gate.Follows)
	}
	if followed == nil {
		if revision, isWhole := flux.ParseHash(gate.Object.Kind, options.Revision); isWhole {
			return source, revision, nil
		}
		return nil, "", fmt.Errorf("%w. To approve without it, give the whole hash with --revision", cmp.Or(err, errors.New(followsNothing(gate))))
	}
	followed, err = pin.Refreshed(ctx, c, gate.Follows, cmp.Or(options.Timeout, time.Minute))
	if err != nil {
		return nil, "", err
	}
	newest := flux.StatusOf(followed).Artifact.Revision
	switch {
	case options.Revision != "":
		known, _ := pin.InHistory(ctx, c, gate.Object)
		revision, err := pin.Resolve(gate.Object.Kind, options.Revision, append([]string{newest}, known...))
		return followed, revision, err
	case newest == "":
		return nil, "", fmt.Errorf("%s has fetched no revision yet", gate.Follows)
	}
	return followed, newest, nil
}

func approvePin(ctx context.Context, c *verb.Cluster, root *unstructured.Unstructured, options Options) (*verb.Result, error) {
	pinner, err := pin.Open(ctx, c, root, cmp.Or(options.Timeout, time.Minute))
	if err != nil {
		return nil, err
	}
	revision, err := pinner.Newest(ctx)
	if err == nil && options.Revision != "" {
		revision, err = pinner.Choose(ctx, options.Revision)
	}
	if err != nil {
		return nil, err
	}
	// For the revision that is approved already, the move only finishes what an earlier run has begun.
	lock, action := guard.ReadLock(root, c.Tools), "approved at "+revision
	shown, err := pinner.Preview(ctx, revision)
	if lock != nil && flux.IsSameRevision(lock.Pin, revision) {
		revision, action = lock.Pin, "is at "+revision+" already"
	} else if err == nil {
		err = options.Confirm(shown)
	}
	if err != nil {
		return nil, err
	}
	result, err := pinner.Move(ctx, shown, func(root *unstructured.Unstructured, _ kube.Edit) (*verb.Result, error) {
		moved, err := c.Write(ctx, root, c.Holds("").MovePinEdit(revision, options.Reason))
		if err != nil {
			return nil, err
		}
		return &verb.Result{Object: moved, Action: action}, nil
	})
	if err != nil || !c.Writes() || options.Timeout == 0 {
		return result, err
	}
	return result, awaitManagers(ctx, c, pinner.Copy, revision, options.Timeout, result)
}
