package guard

import (
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// WorkloadKind is a Pod, or a kind with a pod template.
type WorkloadKind struct {
	schema.GroupKind
	// Resource is the plural name.
	Resource string
	// PodSpec is the path to the pod spec, with dots.
	PodSpec string
}

// WorkloadKinds returns the kinds that poison and a Namespace freeze apply to.
func WorkloadKinds() []WorkloadKind {
	const template = "spec.template.spec"
	kind := func(group, kind string) schema.GroupKind { return schema.GroupKind{Group: group, Kind: kind} }
	return []WorkloadKind{
		{kind("apps", "Deployment"), "deployments", template},
		{kind("apps", "StatefulSet"), "statefulsets", template},
		{kind("apps", "DaemonSet"), "daemonsets", template},
		{kind("apps", "ReplicaSet"), "replicasets", template},
		{kind("batch", "Job"), "jobs", template},
		{kind("batch", "CronJob"), "cronjobs", "spec.jobTemplate.spec.template.spec"},
		{kind("", "Pod"), "pods", "spec"},
		{kind("", "ReplicationController"), "replicationcontrollers", template},
		{kind("", "PodTemplate"), "podtemplates", "template.spec"},
		{kind("argoproj.io", "Rollout"), "rollouts", template},
		{kind("keda.sh", "ScaledJob"), "scaledjobs", "spec.jobTargetRef.template.spec"},
	}
}

// IsWorkload reports whether a kind is one of [WorkloadKinds].
func IsWorkload(kind schema.GroupKind) bool { return podSpecPath(kind) != nil }

func podSpecPath(kind schema.GroupKind) []string {
	for _, workload := range WorkloadKinds() {
		if workload.GroupKind == kind {
			return strings.Split(workload.PodSpec, ".")
		}
	}
	return nil
}

// podSpecOf returns nil for what is no workload.
func podSpecOf(obj *unstructured.Unstructured) map[string]any {
	path := podSpecPath(obj.GroupVersionKind().GroupKind())
	if path == nil {
		return nil
	}
	found, _, _ := unstructured.NestedFieldNoCopy(obj.Object, path...)
	spec, _ := found.(map[string]any)
	return spec
}

// Image is one use of an image in a workload.
type Image struct {
	// Where is "container web" or "volume models".
	Where     string
	Reference string
}

// Images returns the images of a workload's containers, init and ephemeral
// containers and volumes. For another kind it returns every field named image.
func Images(obj *unstructured.Unstructured) []Image {
	if obj == nil {
		return nil
	}
	if !IsWorkload(obj.GroupVersionKind().GroupKind()) {
		return imageFields("spec", obj.Object["spec"])
	}
	spec := podSpecOf(obj)
	var images []Image
	collect := func(list, noun string, field ...string) {
		items, _ := spec[list].([]any)
		for _, item := range items {
			fields, _ := item.(map[string]any)
			itemName, _ := fields["name"].(string)
			if reference, _, _ := unstructured.NestedString(fields, field...); reference != "" {
				images = append(images, Image{Where: noun + " " + itemName, Reference: reference})
			}
		}
	}
	collect("containers", "container", "image")
	collect("initContainers", "init container", "image")
	collect("ephemeralContainers", "ephemeral container", "image")
	collect("volumes", "volume", "image", "reference")
	return images
}

func imageFields(path string, value any) []Image {
	var images []Image
	switch value := value.(type) {
	case string:
		if strings.HasSuffix(path, ".image") || strings.Contains(path, ".image.") {
			images = append(images, Image{Where: path, Reference: value})
		}
	case []any:
		for _, item := range value {
			images = append(images, imageFields(path, item)...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			images = append(images, imageFields(path+"."+key, value[key])...)
		}
	}
	return images
}
