package validate

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

// pod takes the names of any volumes that a StatefulSet adds.
func (r *rules) pod(at *field.Path, spec corev1.PodSpec, addedVolumes ...string) {
	volumes := sets.New[string]()
	for i, volume := range spec.Volumes {
		r.unique(at.Child("volumes").Index(i).Child("name"), volume.Name, volumes)
		r.volume(at.Child("volumes").Index(i), volume)
	}
	volumes.Insert(addedVolumes...)

	r.require(at.Child("containers"), len(spec.Containers) > 0)
	names := sets.New[string]()
	for i, container := range spec.Containers {
		r.unique(at.Child("containers").Index(i).Child("name"), container.Name, names)
		r.container(at.Child("containers").Index(i), container, volumes)
	}
	for i, container := range spec.InitContainers {
		at := at.Child("initContainers").Index(i)
		r.unique(at.Child("name"), container.Name, names)
		r.container(at, container, volumes)
		hasProbe := container.LivenessProbe != nil || container.ReadinessProbe != nil || container.StartupProbe != nil
		r.refuse(at, hasProbe && container.RestartPolicy == nil, "an init container has probes only with restartPolicy: Always")
	}

	oneOf(r, at.Child("restartPolicy"), spec.RestartPolicy, "Always", "OnFailure", "Never")
	oneOf(r, at.Child("dnsPolicy"), spec.DNSPolicy, "ClusterFirst", "ClusterFirstWithHostNet", "Default", "None")
	r.require(at.Child("dnsConfig"), spec.DNSPolicy != corev1.DNSNone || spec.DNSConfig != nil)
	r.form(at.Child("serviceAccountName"), spec.ServiceAccountName, validation.IsDNS1123Subdomain)
	r.form(at.Child("priorityClassName"), spec.PriorityClassName, validation.IsDNS1123Subdomain)
	r.form(at.Child("hostname"), spec.Hostname, validation.IsDNS1123Label)
	if security := spec.SecurityContext; security != nil {
		at := at.Child("securityContext")
		r.identities(at, security.RunAsUser, security.RunAsGroup, security.FSGroup)
		r.seccomp(at.Child("seccompProfile"), security.SeccompProfile)
		oneOf(r, at.Child("fsGroupChangePolicy"), ptr.Deref(security.FSGroupChangePolicy, ""), "Always", "OnRootMismatch")
	}
	r.scheduling(at, spec)
}

func (r *rules) volume(at *field.Path, volume corev1.Volume) {
	r.name(at.Child("name"), volume.Name, validation.IsDNS1123Label)
	r.refuse(at, countSet(volume.VolumeSource) > 1, "a volume has only one source")
	switch source := volume.VolumeSource; {
	case source.ConfigMap != nil:
		r.require(at.Child("configMap", "name"), source.ConfigMap.Name != "")
		r.projectedFiles(at.Child("configMap"), source.ConfigMap.Items, source.ConfigMap.DefaultMode)
	case source.Secret != nil:
		r.require(at.Child("secret", "secretName"), source.Secret.SecretName != "")
		r.projectedFiles(at.Child("secret"), source.Secret.Items, source.Secret.DefaultMode)
	case source.PersistentVolumeClaim != nil:
		r.require(at.Child("persistentVolumeClaim", "claimName"), source.PersistentVolumeClaim.ClaimName != "")
	case source.HostPath != nil:
		r.require(at.Child("hostPath", "path"), source.HostPath.Path != "")
		oneOf(r, at.Child("hostPath", "type"), ptr.Deref(source.HostPath.Type, ""),
			"Directory", "DirectoryOrCreate", "File", "FileOrCreate", "Socket", "CharDevice", "BlockDevice")
	case source.NFS != nil:
		r.require(at.Child("nfs", "server"), source.NFS.Server != "")
		r.name(at.Child("nfs", "path"), source.NFS.Path, isAbsolutePath)
	}
}

func (r *rules) projectedFiles(at *field.Path, items []corev1.KeyToPath, mode *int32) {
	r.refuse(at.Child("defaultMode"), mode != nil && (*mode < 0 || *mode > 0o777), "must be between 0 and 0777, which is 511 in decimal")
	for i, item := range items {
		r.require(at.Child("items").Index(i).Child("key"), item.Key != "")
		r.name(at.Child("items").Index(i).Child("path"), item.Path, isRelativePath)
	}
}

func (r *rules) identities(at *field.Path, ids ...*int64) {
	for _, id := range ids {
		r.complain(at, validation.IsValidUserID(ptr.Deref(id, 0)))
	}
}

func (r *rules) seccomp(at *field.Path, profile *corev1.SeccompProfile) {
	if profile != nil {
		r.require(at.Child("type"), profile.Type != "")
		oneOf(r, at.Child("type"), profile.Type, "RuntimeDefault", "Localhost", "Unconfined")
	}
}
