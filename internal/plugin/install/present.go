package install

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/distribution/reference"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/fluxguard/fluxguard/internal/config"
	"github.com/fluxguard/fluxguard/internal/match"
	"github.com/fluxguard/fluxguard/internal/version"
	"github.com/fluxguard/fluxguard/manifests"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// PresentOptions returns the options with which this plugin would keep every setting of the present installation.
// They are [DefaultOptions] if there is none.
func (c *Cluster) PresentOptions(ctx context.Context) (Options, error) {
	known, err := everyObject()
	if err != nil {
		return Options{}, err
	}
	present, err := c.present(ctx, append(known, stub("v1", "Secret", manifests.TLSSecret)))
	if err != nil {
		return Options{}, err
	}
	return optionsOf(present, version.String())
}

func optionsOf(objects []*unstructured.Unstructured, pluginVersion string) (Options, error) {
	o := DefaultOptions()
	var hasCertificate, hasOurSecret, usesConfig bool
	var configFileContent []byte
	for _, object := range objects {
		switch kind, name := object.GetKind(), object.GetName(); {
		case kind == "Certificate" && name == manifests.Name:
			hasCertificate = true
		case kind == "Secret":
			var secret corev1.Secret
			_ = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &secret)
			hasOurSecret = isMadeByUs(&secret)
		case isWebhookPolicy(object) && isAppliedByPlugin(object):
			var policy networkingv1.NetworkPolicy
			_ = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &policy)
			o.SetComponent(manifests.NetworkPolicy, true)
			o.ControlPlane = admittedBy(&policy)
		case kind == "Role" && name == "fluxguard-oncall":
			o.SetComponent(manifests.OnCall, true)
		case kind == "ServiceMonitor":
			o.SetComponent(manifests.Monitoring, true)
		case kind == "Deployment" && name == manifests.Watcher:
			o.SetComponent(manifests.DriftWatcher, true)
		case kind == "Deployment":
			var deployment appsv1.Deployment
			_ = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &deployment) // It is one.
			usesConfig = o.readDeployment(&deployment, pluginVersion)
		case kind == "ConfigMap" && name == configMapName:
			content, _, _ := unstructured.NestedString(object.Object, "data", configFile)
			configFileContent = []byte(content)
		case kind == webhookKind:
			var configuration admissionv1.ValidatingWebhookConfiguration
			_ = runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &configuration)
			o.SetComponent(manifests.NoReleaseRule, !registers(&configuration, match.ReleaseWebhook))
			for _, webhook := range configuration.Webhooks {
				o.CABundle = webhook.ClientConfig.CABundle
			}
		}
	}
	switch {
	case hasCertificate:
		o.Issuer = ByCertManager
	case hasOurSecret:
		o.Issuer = ByFluxguard
	case o.CABundle != nil:
		o.Issuer = ByUser
	}
	if !usesConfig {
		return o, nil
	}
	if configFileContent == nil {
		return o, fmt.Errorf("the webhook has a configuration file that is not in the ConfigMap %s, so install cannot keep it: run install --reset with all your flags", configMapName)
	}
	var err error
	if o.Config, err = config.Parse(configFileContent); err != nil {
		return o, fmt.Errorf("the configuration in the ConfigMap %s: %w; to replace it, run install --reset with all your flags", configMapName, err)
	}
	return o, nil
}

// readDeployment reports whether the webhook has a configuration file.
func (o *Options) readDeployment(deployment *appsv1.Deployment, pluginVersion string) (usesConfig bool) {
	pod := &deployment.Spec.Template.Spec
	// Another version's manifests need that version's image.
	o.Image = pod.Containers[0].Image
	if named, err := reference.Parse(o.Image); err == nil && deployment.Annotations[installerAnnotation] != pluginVersion {
		repository, _ := named.(reference.Named)
		o.Image = manifests.Image(repository.Name(), pluginVersion)
	}
	o.SetComponent(manifests.HostNetwork, pod.HostNetwork)
	for _, secret := range pod.ImagePullSecrets {
		o.PullSecrets = append(o.PullSecrets, secret.Name)
	}
	settings := settingsOf(deployment)
	o.Modes = settings.Modes
	o.SetComponent(manifests.NoProtectData, !settings.ProtectData)

	var others []string
	for _, arg := range pod.Containers[0].Args {
		switch name := nameOf(arg); name {
		case "--mode", "--protect-data":
		case "--config":
			usesConfig = true
		default:
			if component := componentOf(name); component != "" && component != manifests.HostNetwork {
				o.SetComponent(component, true)
			}
			others = append(others, arg)
		}
	}
	shipped := shippedArgs(o.Components)
	o.Args = slices.DeleteFunc(others, func(arg string) bool { return slices.Contains(shipped, arg) })
	return usesConfig
}

// shippedArgs returns the webhook's arguments that come with the manifests.
func shippedArgs(components []string) []string {
	objects, _ := manifests.Build(manifests.Options{Components: components}) // They are embedded, and known.
	for _, object := range objects {
		var deployment appsv1.Deployment
		if object.GetKind() == "Deployment" && object.GetName() == manifests.Name &&
			runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &deployment) == nil {
			return deployment.Spec.Template.Spec.Containers[0].Args
		}
	}
	return nil
}

// settingsOf reads the webhook's arguments. Whether it sees releases is in the webhook configuration.
func settingsOf(deployment *appsv1.Deployment) config.Settings {
	settings := config.DefaultSettings()
	for _, arg := range deployment.Spec.Template.Spec.Containers[0].Args {
		switch name, value, _ := strings.Cut(arg, "="); name {
		case "--mode":
			_ = settings.Modes.Set(value) // The webhook does not start with a wrong one.
		case "--protect-data":
			settings.ProtectData, _ = strconv.ParseBool(cmp.Or(value, "true"))
		}
	}
	return settings
}

func nameOf(arg string) string {
	name, _, _ := strings.Cut(arg, "=")
	return name
}

// componentOf returns the component that one of the webhook's flags belongs to, or "".
func componentOf(flag string) string {
	switch flag {
	case "--notify-address":
		return manifests.Notify
	case "--owner-all-kinds":
		return manifests.OwnerAllKinds
	case "--webhook-address", "--metrics-address", "--health-address":
		return manifests.HostNetwork
	}
	return ""
}

// HasFluxNamespace reports whether the cluster has the namespace that the oncall component needs.
func (c *Cluster) HasFluxNamespace(ctx context.Context) bool {
	namespace, _ := c.Client.Get(ctx, objmeta.NamespaceID(fluxNamespace)) // The preflight reports a missing right.
	return namespace != nil && namespace.GetDeletionTimestamp() == nil
}
