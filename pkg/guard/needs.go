package guard

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// Needs returns the ConfigMaps, Secrets, volume claims and ServiceAccount that a
// workload's Pods refer to, leaving out those that are optional.
func Needs(workload *unstructured.Unstructured) []objmeta.ID {
	var spec corev1.PodSpec
	fields, _ := podSpecOf(workload)
	if runtime.DefaultUnstructuredConverter.FromUnstructured(fields, &spec) != nil {
		return nil
	}
	n := needs{namespace: workload.GetNamespace()}
	n.add("ServiceAccount", spec.ServiceAccountName, nil)
	for _, secret := range spec.ImagePullSecrets {
		n.add("Secret", secret.Name, nil)
	}
	for _, volume := range spec.Volumes {
		n.addVolume(volume.VolumeSource)
	}
	for _, container := range slices.Concat(spec.InitContainers, spec.Containers) {
		n.addEnvironment(container)
	}
	return n.ids
}

type needs struct {
	namespace string
	ids       []objmeta.ID
}

func (n *needs) add(kind, name string, optional *bool) {
	isRequired := optional == nil || !*optional
	if name != "" && isRequired {
		n.ids = append(n.ids, objmeta.ID{Kind: kind, Namespace: n.namespace, Name: name})
	}
}

func (n *needs) addVolume(volume corev1.VolumeSource) {
	switch {
	case volume.ConfigMap != nil:
		n.add("ConfigMap", volume.ConfigMap.Name, volume.ConfigMap.Optional)
	case volume.Secret != nil:
		n.add("Secret", volume.Secret.SecretName, volume.Secret.Optional)
	case volume.PersistentVolumeClaim != nil:
		n.add("PersistentVolumeClaim", volume.PersistentVolumeClaim.ClaimName, nil)
	case volume.Projected != nil:
		for _, source := range volume.Projected.Sources {
			if source.ConfigMap != nil {
				n.add("ConfigMap", source.ConfigMap.Name, source.ConfigMap.Optional)
			}
			if source.Secret != nil {
				n.add("Secret", source.Secret.Name, source.Secret.Optional)
			}
		}
	}
}

func (n *needs) addEnvironment(container corev1.Container) {
	for _, source := range container.EnvFrom {
		if source.ConfigMapRef != nil {
			n.add("ConfigMap", source.ConfigMapRef.Name, source.ConfigMapRef.Optional)
		}
		if source.SecretRef != nil {
			n.add("Secret", source.SecretRef.Name, source.SecretRef.Optional)
		}
	}
	for _, variable := range container.Env {
		switch from := variable.ValueFrom; {
		case from == nil:
		case from.ConfigMapKeyRef != nil:
			n.add("ConfigMap", from.ConfigMapKeyRef.Name, from.ConfigMapKeyRef.Optional)
		case from.SecretKeyRef != nil:
			n.add("Secret", from.SecretKeyRef.Name, from.SecretKeyRef.Optional)
		}
	}
}
