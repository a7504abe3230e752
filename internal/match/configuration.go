// Package match decides which writes the API server sends to the webhook, and
// which of them fail closed when it is down. Every other write stays inside
// the API server, where an outage of ours cannot touch it.
package match

//go:generate go run ./gen ../../manifests

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/kinds"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Names that the manifests and the running webhook agree on.
const (
	// Name is that of the webhook configuration, the Service and the Lease.
	Name      = "fluxguard"
	Namespace = "fluxguard-system"

	// FilterCondition is the one match condition that the controller writes.
	FilterCondition = "fluxguard-filter"

	// The webhooks that have that condition.
	PoisonWebhook     = "poison.fluxguard.io"
	PoisonOpenWebhook = "poison-open.fluxguard.io"
	PoisonPodsWebhook = "poison-pods.fluxguard.io"
	OwnerOpenWebhook  = "owner-open.fluxguard.io"

	// ReleaseWebhook is absent under the no-release-rule component.
	ReleaseWebhook = "release.fluxguard.io"

	// ProtectDataWebhook and ClaimOwnerWebhook are absent under the no-protect-data component.
	ProtectDataWebhook = "protect-data.fluxguard.io"
	ClaimOwnerWebhook  = "protect-data-owner.fluxguard.io"

	// ProbeFieldManager sends the plugin's dry-runs. The webhook closes the connection after it has answered one.
	ProbeFieldManager = "fluxguard-check"

	// ReleasePath is the route for Helm's release Secrets.
	ReleasePath = pathPrefix + string(guard.RuleRelease)
	// TransferPath is the route that only learns of transfers, for the history. It refuses nothing.
	TransferPath = pathPrefix + "transfer"
	pathPrefix   = "/validate/"
)

// Path returns the route of a check. Two checks share the route of prunes: with a webhook each, the API server would convert and send every object twice.
func Path(check guard.Check) string {
	if check == guard.CheckNeeded {
		check = guard.CheckPrune
	}
	return pathPrefix + string(check)
}

const (
	failClosed = admissionv1.Fail
	failOpen   = admissionv1.Ignore

	onCreate = admissionv1.Create
	onUpdate = admissionv1.Update
	onDelete = admissionv1.Delete
)

// Configuration returns the webhook configuration that the manifests ship.
func Configuration() *admissionv1.ValidatingWebhookConfiguration {
	return &admissionv1.ValidatingWebhookConfiguration{
		TypeMeta: metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "ValidatingWebhookConfiguration"},
		ObjectMeta: metav1.ObjectMeta{Name: Name, Annotations: map[string]string{
			"admissions.enforcer/disabled": "true", // AKS would rewrite each namespaceSelector, and fight Flux over it.
		}},
		Webhooks: slices.Concat(lockWebhooks(), gateWebhooks(), freezeWebhooks(), poisonWebhooks(), ownerWebhooks(),
			[]admissionv1.ValidatingWebhook{releaseWebhook()}, protectWebhooks(), dataWebhooks()),
	}
}

func isLocked() []metav1.LabelSelectorRequirement {
	return []metav1.LabelSelectorRequirement{
		{Key: v1alpha1.LockedLabel, Operator: metav1.LabelSelectorOpExists},
		{Key: v1alpha1.LockedLabel, Operator: metav1.LabelSelectorOpNotIn, Values: []string{"false"}},
	}
}

func lockWebhooks() []admissionv1.ValidatingWebhook {
	lock := webhook("lock.fluxguard.io", Path(guard.CheckLock), failClosed,
		append(rule("*", []string{"*"}, onCreate, onUpdate, onDelete), rule("", []string{"pods/ephemeralcontainers", "pods/resize"}, onUpdate)...),
		notKubernetes(), changes(), notTerminating())
	lock.ObjectSelector = &metav1.LabelSelector{MatchExpressions: isLocked()}

	hold := webhook("hold.fluxguard.io", Path(guard.CheckHold), failClosed, rule("*", []string{"*"}, onUpdate, onDelete),
		notKubernetes(), notFluxguard(), notTerminating(), undoesHold())
	hold.ObjectSelector = &metav1.LabelSelector{MatchLabels: map[string]string{v1alpha1.HeldLabel: "true"}}

	return []admissionv1.ValidatingWebhook{
		lock, hold,
		// Neither of these requests shows the labels that would tell whether it matters.
		webhook("scale.fluxguard.io", Path(guard.CheckScale), failOpen, rule("*", []string{"*/scale"}, onUpdate), notKubernetes(), changes()),
		webhook("contents.fluxguard.io", Path(guard.CheckContents), failOpen, rule("", []string{"namespaces"}, onDelete), notKubernetes(), notTerminating()),
	}
}

func gateWebhooks() []admissionv1.ValidatingWebhook {
	keys := []objmeta.Key{{Label: v1alpha1.GatedLabel}}
	for _, annotation := range v1alpha1.GateAnnotations() {
		keys = append(keys, objmeta.Key{Annotation: annotation})
	}
	// source-controller sets its finalizer, and Flux dry-runs the gate, also while the webhook is down.
	mayMove := anyOf(append([]string{"object == null", "oldObject == null", differs("?spec")}, anyKey(keys, differs)...)...)
	sources := kinds.Where(func(kind kinds.Kind) bool { return slices.Contains(flux.HoldableKinds(), kind.GroupKind()) })
	gate := webhook("gate.fluxguard.io", Path(guard.CheckGate), failClosed, rulesFor(sources, onCreate, onUpdate, onDelete),
		notKubernetes(), condition("may-move-the-gate", mayMove))
	gate.ObjectSelector = &metav1.LabelSelector{MatchLabels: map[string]string{v1alpha1.GatedLabel: "true"}}
	return []admissionv1.ValidatingWebhook{gate}
}

func ownerWebhooks() []admissionv1.ValidatingWebhook {
	// A publisher claims an ExternalArtifact through its status too.
	guarded := append(rulesFor(oneOwnerKinds(), onUpdate, onDelete),
		rule(flux.ExternalArtifactKind().Group, []string{"externalartifacts/status"}, onUpdate, onDelete)...)
	isGuarded := isOneOf(oneOwnerKinds())
	// Of the other kinds that store data, a Namespace is guarded above, and the prune of a CRD fails open.
	volumes := kinds.Where(func(kind kinds.Kind) bool { return kind.StoresData && !kind.ClusterScoped })
	transferred := webhook("transferred.fluxguard.io", Path(guard.CheckOwner), failClosed, rule("*", []string{"*"}, onUpdate),
		notKubernetes(), notFluxguard(), notTerminating(), changesMarks(), condition("judged-nowhere-else", "!"+isGuarded))
	transferred.ObjectSelector = &metav1.LabelSelector{MatchLabels: map[string]string{v1alpha1.TransferredLabel: "true"}}

	recorded := webhook("transfer-history.fluxguard.io", TransferPath, failOpen, rule("*", []string{"*"}, onUpdate),
		condition("changes-the-owner", differs("metadata.?annotations[?"+quote(v1alpha1.OwnerAnnotation)+"]")))
	recorded.ObjectSelector = transferred.ObjectSelector
	return []admissionv1.ValidatingWebhook{
		transferred, recorded,
		webhook("owner.fluxguard.io", Path(guard.CheckOwner), failClosed, guarded,
			notKubernetes(), notFluxguard(), notTerminating(), condition("contends", contends())),
		webhook(OwnerOpenWebhook, Path(guard.CheckOwner), failOpen, guarded,
			notKubernetes(), notFluxguard(), notTerminating(), condition("does-not-contend", "!("+contends()+")")),
		webhook("prune-volume.fluxguard.io", Path(guard.CheckPrune), failClosed, rulesFor(volumes, onDelete),
			notKubernetes(), notTerminating(), fluxPrune()),
		webhook("prune.fluxguard.io", Path(guard.CheckPrune), failOpen, rule("*", []string{"*"}, onDelete),
			notKubernetes(), notTerminating(), fluxPrune(), condition("judged-nowhere-else", "!"+anyOf(isGuarded, isOneOf(volumes)))),
	}
}

func releaseWebhook() admissionv1.ValidatingWebhook {
	release := webhook(ReleaseWebhook, ReleasePath, failOpen, rule("", []string{"secrets"}, onCreate),
		condition("helm-release", "object.?type.orValue('') == 'helm.sh/release.v1'"))
	release.ObjectSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"owner": "helm"}}
	return release
}

func webhook(name, path string, onFailure admissionv1.FailurePolicyType, rules []admissionv1.RuleWithOperations,
	conditions ...admissionv1.MatchCondition,
) admissionv1.ValidatingWebhook {
	return admissionv1.ValidatingWebhook{
		Name: name,
		ClientConfig: admissionv1.WebhookClientConfig{
			Service: &admissionv1.ServiceReference{Namespace: Namespace, Name: Name, Path: &path, Port: new(int32(443))},
		},
		Rules:           rules,
		MatchConditions: conditions,
		// The control plane, and fluxguard itself, can always be repaired.
		NamespaceSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{{
			Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpNotIn, Values: []string{metav1.NamespaceSystem, Namespace},
		}}},
		FailurePolicy:           &onFailure,
		SideEffects:             new(admissionv1.SideEffectClassNoneOnDryRun),
		TimeoutSeconds:          new(timeoutOf(path)),
		AdmissionReviewVersions: []string{"v1"},
	}
}

// timeoutOf is longer for the routes that wait: for the peers of a prune, for the record of a drop, and in a burst for other releases.
func timeoutOf(path string) (seconds int32) {
	switch path {
	case Path(guard.CheckOwner), Path(guard.CheckPrune), Path(guard.CheckProtectData):
		return 10
	case ReleasePath:
		return 25
	}
	return 5
}

func rule(group string, resources []string, operations ...admissionv1.OperationType) []admissionv1.RuleWithOperations {
	return []admissionv1.RuleWithOperations{{
		Operations: operations,
		Rule:       admissionv1.Rule{APIGroups: []string{group}, APIVersions: []string{"*"}, Resources: resources},
	}}
}

// rulesFor returns rules that name some kinds. Neighbours of one API group share a rule.
func rulesFor(rows []kinds.Kind, operations ...admissionv1.OperationType) []admissionv1.RuleWithOperations {
	var rules []admissionv1.RuleWithOperations
	for _, kind := range rows {
		if last := len(rules) - 1; last >= 0 && rules[last].APIGroups[0] == kind.Group {
			rules[last].Resources = append(rules[last].Resources, kind.Resource)
		} else {
			rules = append(rules, rule(kind.Group, []string{kind.Resource}, operations...)...)
		}
	}
	return rules
}

func oneOwnerKinds() []kinds.Kind {
	return kinds.Where(func(kind kinds.Kind) bool { return kind.OneOwner })
}
