package validate

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"
)

// entries checks the keys of a ConfigMap or Secret, and returns the size of the values.
func entries[Value string | []byte](r *rules, name string, data map[string]Value) (size int) {
	for key, value := range data {
		r.name(field.NewPath(name).Key(key), key, validation.IsConfigMapKey)
		size += len(value)
	}
	return size
}

func (r *rules) size(size int) {
	r.refuse(field.NewPath("data"), size > corev1.MaxSecretSize, fmt.Sprintf("must have at most %d bytes", corev1.MaxSecretSize))
}

func (r *rules) configMap(configMap *corev1.ConfigMap) {
	r.size(entries(r, "data", configMap.Data) + entries(r, "binaryData", configMap.BinaryData))
}

func (r *rules) secret(secret *corev1.Secret) {
	r.size(max(entries(r, "data", secret.Data), entries(r, "stringData", secret.StringData)))
	// A Secret without data may get it from elsewhere, as with Flux Operator's copyFrom.
	if len(secret.Data)+len(secret.StringData) == 0 {
		return
	}
	required := map[corev1.SecretType][]string{
		corev1.SecretTypeTLS:              {corev1.TLSCertKey, corev1.TLSPrivateKeyKey},
		corev1.SecretTypeDockerConfigJson: {corev1.DockerConfigJsonKey},
		corev1.SecretTypeSSHAuth:          {corev1.SSHAuthPrivateKey},
	}
	for _, key := range required[secret.Type] {
		_, isEncoded := secret.Data[key]
		_, isPlain := secret.StringData[key]
		r.require(field.NewPath("data").Key(key), isEncoded || isPlain)
	}
}

func (r *rules) accessModes(at *field.Path, modes []corev1.PersistentVolumeAccessMode) {
	r.require(at, len(modes) > 0)
	for i, mode := range modes {
		oneOf(r, at.Index(i), mode, "ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany", "ReadWriteOncePod")
	}
	r.refuse(at, len(modes) > 1 && slices.Contains(modes, corev1.ReadWriteOncePod), "ReadWriteOncePod goes with no other mode")
}

func (r *rules) claim(at *field.Path, spec corev1.PersistentVolumeClaimSpec) {
	r.accessModes(at.Child("accessModes"), spec.AccessModes)
	r.require(at.Child("resources", "requests", "storage"), spec.Resources.Requests.Storage().Sign() > 0)
	r.form(at.Child("storageClassName"), ptr.Deref(spec.StorageClassName, ""), validation.IsDNS1123Subdomain)
	oneOf(r, at.Child("volumeMode"), ptr.Deref(spec.VolumeMode, ""), "Filesystem", "Block")
	r.selector(at.Child("selector"), spec.Selector)
}

func (r *rules) persistentVolume(at *field.Path, spec corev1.PersistentVolumeSpec) {
	r.accessModes(at.Child("accessModes"), spec.AccessModes)
	r.require(at.Child("capacity", "storage"), spec.Capacity.Storage().Sign() > 0)
	r.refuse(at, countSet(spec.PersistentVolumeSource) != 1, "needs exactly one source, such as csi")
	r.require(at.Child("nodeAffinity"), spec.Local == nil || spec.NodeAffinity != nil)
	oneOf(r, at.Child("persistentVolumeReclaimPolicy"), spec.PersistentVolumeReclaimPolicy, "Retain", "Delete", "Recycle")
}

func (r *rules) storageClass(class *storagev1.StorageClass) {
	r.require(field.NewPath("provisioner"), class.Provisioner != "")
	oneOf(r, field.NewPath("reclaimPolicy"), ptr.Deref(class.ReclaimPolicy, ""), "Retain", "Delete")
	oneOf(r, field.NewPath("volumeBindingMode"), ptr.Deref(class.VolumeBindingMode, ""), "Immediate", "WaitForFirstConsumer")
}
