package validate

import (
	"strings"
	"time"
	_ "time/tzdata" // Windows has no zones.

	"github.com/robfig/cron/v3"
	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

// replicated is for the workloads whose Pods run for good.
func (r *rules) replicated(at *field.Path, selector *metav1.LabelSelector, template corev1.PodTemplateSpec, addedVolumes ...string) {
	r.require(at.Child("selector"), selector != nil && len(selector.MatchLabels)+len(selector.MatchExpressions) > 0)
	r.selector(at.Child("selector"), selector)
	if parsed, err := metav1.LabelSelectorAsSelector(selector); err == nil && selector != nil {
		r.refuse(at.Child("template", "metadata", "labels"), !parsed.Matches(labels.Set(template.Labels)), "they do not match spec.selector")
	}
	oneOf(r, at.Child("template", "spec", "restartPolicy"), template.Spec.RestartPolicy, "Always")
	r.template(at.Child("template"), template, addedVolumes...)
}

func (r *rules) template(at *field.Path, template corev1.PodTemplateSpec, addedVolumes ...string) {
	r.labelsAndAnnotations(at.Child("metadata"), template.ObjectMeta)
	r.pod(at.Child("spec"), template.Spec, addedVolumes...)
}

func (r *rules) deployment(at *field.Path, spec appsv1.DeploymentSpec) {
	r.replicated(at, spec.Selector, spec.Template)
	r.notNegative(at.Child("replicas"), spec.Replicas)
	r.notNegative(at.Child("revisionHistoryLimit"), spec.RevisionHistoryLimit)
	oneOf(r, at.Child("strategy", "type"), spec.Strategy.Type, "RollingUpdate", "Recreate")
	if rolling := spec.Strategy.RollingUpdate; rolling != nil {
		at := at.Child("strategy", "rollingUpdate")
		r.refuse(at, spec.Strategy.Type == appsv1.RecreateDeploymentStrategyType, "the strategy Recreate takes none")
		r.countOrPercent(at.Child("maxSurge"), rolling.MaxSurge)
		r.countOrPercent(at.Child("maxUnavailable"), rolling.MaxUnavailable)
		r.refuse(at, isZero(rolling.MaxSurge) && isZero(rolling.MaxUnavailable), "maxSurge and maxUnavailable are both zero")
	}
}

func isZero(value *intstr.IntOrString) bool {
	return value != nil && strings.TrimSuffix(value.String(), "%") == "0"
}

// leftoverDefaults covers a Deployment that turns to Recreate. The API server has given it a rollingUpdate,
// which no manager owns, and which a server-side apply therefore keeps.
func (r *rules) leftoverDefaults(object, old *unstructured.Unstructured) {
	recreates := func(deployment *unstructured.Unstructured) bool {
		strategy, _, _ := unstructured.NestedString(deployment.Object, "spec", "strategy", "type")
		return deployment.GetKind() == "Deployment" && strategy == string(appsv1.RecreateDeploymentStrategyType)
	}
	owned, _, _ := unstructured.NestedMap(old.Object, "spec", "strategy", "rollingUpdate")
	if recreates(object) && !recreates(old) && len(owned) == 0 {
		r.ofApply = append(r.ofApply, Problem{LeftoverDefault, "spec.strategy", "Recreate takes no rollingUpdate, and the live object keeps its default one. " +
			"Merge rollingUpdate: {maxSurge: 25%, maxUnavailable: 25%} first, and then replace it by type: Recreate"})
	}
}

func (r *rules) statefulSet(at *field.Path, spec appsv1.StatefulSetSpec) {
	var claims []string
	for i, claim := range spec.VolumeClaimTemplates {
		claims = append(claims, claim.Name)
		r.claim(at.Child("volumeClaimTemplates").Index(i).Child("spec"), claim.Spec)
	}
	r.replicated(at, spec.Selector, spec.Template, claims...)
	r.notNegative(at.Child("replicas"), spec.Replicas)
	r.form(at.Child("serviceName"), spec.ServiceName, validation.IsDNS1123Label)
	oneOf(r, at.Child("podManagementPolicy"), spec.PodManagementPolicy, "OrderedReady", "Parallel")
	oneOf(r, at.Child("updateStrategy", "type"), spec.UpdateStrategy.Type, "RollingUpdate", "OnDelete", "Recreate")
	if policy := spec.PersistentVolumeClaimRetentionPolicy; policy != nil {
		oneOf(r, at.Child("persistentVolumeClaimRetentionPolicy", "whenDeleted"), policy.WhenDeleted, "Retain", "Delete")
		oneOf(r, at.Child("persistentVolumeClaimRetentionPolicy", "whenScaled"), policy.WhenScaled, "Retain", "Delete")
	}
}

func (r *rules) daemonSet(at *field.Path, spec appsv1.DaemonSetSpec) {
	r.replicated(at, spec.Selector, spec.Template)
	oneOf(r, at.Child("updateStrategy", "type"), spec.UpdateStrategy.Type, "RollingUpdate", "OnDelete")
	if rolling := spec.UpdateStrategy.RollingUpdate; rolling != nil && spec.UpdateStrategy.Type != appsv1.OnDeleteDaemonSetStrategyType {
		r.countOrPercent(at.Child("updateStrategy", "rollingUpdate", "maxUnavailable"), rolling.MaxUnavailable)
	}
}

func (r *rules) job(at *field.Path, spec batchv1.JobSpec) {
	r.template(at.Child("template"), spec.Template)
	r.require(at.Child("template", "spec", "restartPolicy"), spec.Template.Spec.RestartPolicy != "")
	oneOf(r, at.Child("template", "spec", "restartPolicy"), spec.Template.Spec.RestartPolicy, "OnFailure", "Never")
	oneOf(r, at.Child("completionMode"), ptr.Deref(spec.CompletionMode, ""), "NonIndexed", "Indexed")
	r.notNegative(at.Child("backoffLimit"), spec.BackoffLimit)
	r.notNegative(at.Child("parallelism"), spec.Parallelism)
	r.notNegative(at.Child("completions"), spec.Completions)
	r.notNegative(at.Child("ttlSecondsAfterFinished"), spec.TTLSecondsAfterFinished)
}

func (r *rules) cronJob(at *field.Path, spec batchv1.CronJobSpec) {
	r.job(at.Child("jobTemplate", "spec"), spec.JobTemplate.Spec)
	if strings.Contains(spec.Schedule, "TZ") {
		r.refuse(at.Child("schedule"), true, "name the time zone in spec.timeZone")
	} else if _, err := cron.ParseStandard(spec.Schedule); err != nil {
		r.refuse(at.Child("schedule"), true, err.Error())
	}
	if spec.TimeZone != nil {
		_, err := time.LoadLocation(*spec.TimeZone)
		r.refuse(at.Child("timeZone"), err != nil, "unknown time zone")
	}
	oneOf(r, at.Child("concurrencyPolicy"), spec.ConcurrencyPolicy, "Allow", "Forbid", "Replace")
	r.notNegative(at.Child("successfulJobsHistoryLimit"), spec.SuccessfulJobsHistoryLimit)
	r.notNegative(at.Child("failedJobsHistoryLimit"), spec.FailedJobsHistoryLimit)
}

func (r *rules) autoscaler(at *field.Path, spec autoscalingv2.HorizontalPodAutoscalerSpec) {
	r.require(at.Child("scaleTargetRef", "kind"), spec.ScaleTargetRef.Kind != "")
	r.require(at.Child("scaleTargetRef", "name"), spec.ScaleTargetRef.Name != "")
	r.notNegative(at.Child("minReplicas"), spec.MinReplicas)
	r.refuse(at.Child("maxReplicas"), spec.MaxReplicas < max(1, ptr.Deref(spec.MinReplicas, 1)), "must be at least 1, and at least minReplicas")
	for i, metric := range spec.Metrics {
		at := at.Child("metrics").Index(i)
		r.require(at.Child("type"), metric.Type != "")
		oneOf(r, at.Child("type"), metric.Type, "Resource", "ContainerResource", "Pods", "Object", "External")
		r.refuse(at, countSet(metric) != 1, "needs exactly one source, which its type names")
		if metric.Resource != nil {
			target := metric.Resource.Target
			r.require(at.Child("resource", "name"), metric.Resource.Name != "")
			r.require(at.Child("resource", "target", "type"), target.Type != "")
			oneOf(r, at.Child("resource", "target", "type"), target.Type, "Utilization", "Value", "AverageValue")
			r.refuse(at.Child("resource", "target"), (target.AverageUtilization == nil) == (target.AverageValue == nil), "needs exactly one of averageUtilization and averageValue")
		}
	}
}

func (r *rules) disruptionBudget(at *field.Path, spec policyv1.PodDisruptionBudgetSpec) {
	r.refuse(at, spec.MinAvailable != nil && spec.MaxUnavailable != nil, "has both minAvailable and maxUnavailable")
	r.countOrPercent(at.Child("minAvailable"), spec.MinAvailable)
	r.countOrPercent(at.Child("maxUnavailable"), spec.MaxUnavailable)
	r.selector(at.Child("selector"), spec.Selector)
	oneOf(r, at.Child("unhealthyPodEvictionPolicy"), ptr.Deref(spec.UnhealthyPodEvictionPolicy, ""), "IfHealthyBudget", "AlwaysAllow")
}
