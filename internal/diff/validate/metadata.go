package validate

import (
	"k8s.io/apimachinery/pkg/api/validate/content"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	metavalidation "k8s.io/apimachinery/pkg/apis/meta/v1/validation"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// checkMetadata is for an object of any kind.
func checkMetadata(object *unstructured.Unstructured) []Problem {
	var typed metav1.PartialObjectMetadata
	problems, isDecoded := decode(map[string]any{"metadata": object.Object["metadata"]}, &typed)
	if !isDecoded {
		return problems
	}
	var r rules
	at := field.NewPath("metadata")
	r.form(at.Child("name"), typed.Name, nameFormOf(object))
	r.form(at.Child("namespace"), typed.Namespace, validation.IsDNS1123Label)
	r.labelsAndAnnotations(at, typed.ObjectMeta)
	return append(problems, r.problems()...)
}

func (r *rules) labelsAndAnnotations(at *field.Path, metadata metav1.ObjectMeta) {
	r.labels(at.Child("labels"), metadata.Labels)
	r.add(apivalidation.ValidateAnnotations(metadata.Annotations, at.Child("annotations"))...)
}

// labels names the key, which Kubernetes' own error has only as its value.
func (r *rules) labels(at *field.Path, labels map[string]string) {
	for key, value := range labels {
		r.add(metavalidation.ValidateLabels(map[string]string{key: value}, at.Key(key))...)
	}
}

func (r *rules) selector(at *field.Path, selector *metav1.LabelSelector) {
	r.add(metavalidation.ValidateLabelSelector(selector, metavalidation.LabelSelectorValidationOptions{}, at)...)
}

func nameFormOf(object *unstructured.Unstructured) func(string) []string {
	subdomainOf := func(longest int) func(string) []string {
		return func(name string) []string {
			if len(name) > longest {
				return []string{validation.MaxLenError(longest)}
			}
			return validation.IsDNS1123Subdomain(name)
		}
	}
	kind := object.GroupVersionKind().GroupKind()
	switch kind.String() {
	case "Namespace", "Service", "StatefulSet.apps":
		return validation.IsDNS1123Label
	case "CronJob.batch":
		return subdomainOf(52) // The names of its Jobs are 11 characters longer.
	case "Job.batch":
		return subdomainOf(validation.LabelValueMaxLength)
	case "ConfigMap", "Secret", "ServiceAccount", "Pod", "PersistentVolume", "PersistentVolumeClaim", "LimitRange", "ResourceQuota",
		"Deployment.apps", "DaemonSet.apps", "HorizontalPodAutoscaler.autoscaling", "Ingress.networking.k8s.io", "NetworkPolicy.networking.k8s.io",
		"StorageClass.storage.k8s.io", "PriorityClass.scheduling.k8s.io":
		return validation.IsDNS1123Subdomain
	}
	if isBuiltIn(kind.Group) || kind.Group == "apiregistration.k8s.io" {
		return content.IsPathSegmentName
	}
	return validation.IsDNS1123Subdomain
}
