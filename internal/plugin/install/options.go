package install

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/config"
	"github.com/fluxguard/fluxguard/internal/match"
	"github.com/fluxguard/fluxguard/internal/version"
	"github.com/fluxguard/fluxguard/manifests"
	"github.com/fluxguard/fluxguard/pkg/kinds"
)

const (
	configMapName = "fluxguard-config"
	configDir     = "/etc/fluxguard/config"
	configFile    = "config.yaml"
	// installerAnnotation is the version of the plugin that has applied the Deployment.
	installerAnnotation = "fluxguard.io/installed-with"
)

// Options say what to install.
type Options struct {
	manifests.Options
	Modes config.Modes
	// User, if set, is the one who installs, for the history.
	User   string
	Issuer Issuer
	// CABundle, in PEM, vouches for the certificate if the user has issued it.
	CABundle []byte
	// ControlPlane has the addresses that the network-policy component admits.
	ControlPlane []netip.Prefix
	// PullSecrets are names of Secrets in fluxguard's namespace.
	PullSecrets []string
	// Config goes to the webhook if it has a file.
	Config config.Config
	// Tracked has the resource of each kind that Config adds to those that are tracked.
	Tracked []schema.GroupResource

	// tls is the certificate that [Cluster.Certify] has found or made.
	tls *corev1.Secret
	// notifierIsOpen is true if notification-controller needs no NetworkPolicy from us.
	notifierIsOpen bool
}

// Objects returns what Install applies, in that order.
func (o Options) Objects() ([]*unstructured.Unstructured, error) {
	if err := o.validate(); err != nil {
		return nil, err
	}
	built := o.withModes()
	if o.Issuer == "" || o.Issuer == ByCertManager {
		built.Components = append([]string{manifests.CertManager}, built.Components...)
	}
	objects, err := manifests.Build(built)
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		switch kind := object.GetKind(); {
		case kind == "Deployment":
			err = editAs(object, o.editDeployment)
		case kind == "ClusterRole" && object.GetName() == manifests.Name:
			err = editAs(object, o.editRole)
		case kind == webhookKind:
			err = editAs(object, o.editWebhooks)
		case isWebhookPolicy(object):
			err = editAs(object, o.editPolicy)
		}
		if err != nil {
			return nil, err
		}
	}
	if o.Config.Content != nil {
		objects = slices.Insert(objects, 1, configMap(o.Config.Content)) // It follows the Namespace.
	}
	if o.tls != nil {
		content, err := runtime.DefaultUnstructuredConverter.ToUnstructured(o.tls)
		if err != nil {
			return nil, err
		}
		objects = slices.Insert(objects, 1, &unstructured.Unstructured{Object: content})
	}
	return slices.DeleteFunc(objects, func(object *unstructured.Unstructured) bool {
		return o.notifierIsOpen && object.GetName() == notifyPolicy
	}), nil
}

func (o Options) validate() error {
	switch hasPolicy := slices.Contains(o.Components, manifests.NetworkPolicy); {
	case o.Issuer == ByFluxguard && o.tls == nil:
		return errors.New("a certificate that install makes comes with its private key, which does not belong in Git: use the Helm chart, cert-manager or --ca-bundle")
	case hasPolicy && slices.Contains(o.Components, manifests.HostNetwork):
		return errors.New("a NetworkPolicy cannot select Pods on the nodes' network: leave out the component network-policy")
	case hasPolicy && len(o.ControlPlane) == 0:
		return errors.New("the component network-policy needs --control-plane: the addresses of the control plane cannot be known here, and a wrong policy is an outage")
	}
	return nil
}

// editAs edits an object through its type.
func editAs[Object any](object *unstructured.Unstructured, edit func(*Object)) (err error) {
	var typed Object
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &typed); err != nil {
		return err
	}
	edit(&typed)
	object.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(&typed)
	delete(object.Object, "status")
	return err
}

func (o Options) editDeployment(deployment *appsv1.Deployment) {
	template := &deployment.Spec.Template
	pod, container := &template.Spec, &template.Spec.Containers[0]
	for _, name := range o.PullSecrets {
		pod.ImagePullSecrets = append(pod.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
	}
	if deployment.Name != manifests.Name {
		return
	}
	metav1.SetMetaDataAnnotation(&deployment.ObjectMeta, installerAnnotation, version.String())
	if o.User != "" {
		metav1.SetMetaDataAnnotation(&deployment.ObjectMeta, v1alpha1.ConfiguredByAnnotation, o.User)
		metav1.SetMetaDataAnnotation(&deployment.ObjectMeta, v1alpha1.ConfiguredAnnotation, o.Settings().String())
	}
	if o.Config.Content == nil {
		return
	}
	container.Args = append(container.Args, "--config="+configDir+"/"+configFile)
	container.VolumeMounts = append(container.VolumeMounts, corev1.VolumeMount{Name: "config", MountPath: configDir, ReadOnly: true})
	pod.Volumes = append(pod.Volumes, corev1.Volume{Name: "config", VolumeSource: corev1.VolumeSource{
		ConfigMap: &corev1.ConfigMapVolumeSource{LocalObjectReference: corev1.LocalObjectReference{Name: configMapName}},
	}})
	// The webhook reads the file once, so a new one needs new Pods.
	metav1.SetMetaDataAnnotation(&template.ObjectMeta, "fluxguard.io/config-checksum", fmt.Sprintf("%x", sha256.Sum256(o.Config.Content)))
}

func (o Options) editRole(role *rbacv1.ClusterRole) {
	grant := func(group, resource string, verbs ...string) {
		role.Rules = append(role.Rules, rbacv1.PolicyRule{APIGroups: []string{group}, Resources: []string{resource}, Verbs: verbs})
	}
	for _, resource := range o.Tracked {
		grant(resource.Group, resource.Resource, "get", "list", "watch", "patch")
	}
	for _, kind := range o.Config.ImageKinds {
		grant(kind.Group, kind.Resource, "get") // The release rule asks what runs now.
	}
}

func (o Options) editWebhooks(configuration *admissionv1.ValidatingWebhookConfiguration) {
	for i := range configuration.Webhooks {
		webhook := &configuration.Webhooks[i]
		if o.tls != nil {
			webhook.ClientConfig.CABundle = o.tls.Data[authoritiesKey]
		} else if o.Issuer == ByUser {
			webhook.ClientConfig.CABundle = o.CABundle
		}
		if webhook.Name == match.PoisonOpenWebhook { // The webhook itself writes the rules of the entry that fails closed.
			webhook.Rules = append(webhook.Rules, match.PoisonRules(o.Config.ImageKinds)...)
		}
	}
}

func configMap(content []byte) *unstructured.Unstructured {
	object := stub("v1", "ConfigMap", configMapName)
	object.Object["data"] = map[string]any{configFile: string(content)}
	return object
}

// CheckResources finds a plural that the cluster spells otherwise, with which the poison rule would see nothing. mapper may be nil.
func CheckResources(extra kinds.Extra, mapper meta.RESTMapper) error {
	if mapper == nil {
		return nil
	}
	for _, kind := range extra {
		if mapping, err := mapper.RESTMapping(kind.GroupKind()); err == nil && mapping.Resource.Resource != kind.Resource {
			return fmt.Errorf("image kind %s has the resource %s, not %s", kind.GroupKind(), mapping.Resource.Resource, kind.Resource)
		}
	}
	return nil
}
