package flux_test

import (
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/fluxguard/fluxguard/internal/match"
	"github.com/fluxguard/fluxguard/test/must"
)

// outage stops the webhook for good and then uninstalls it, so it runs last and alone.
func outage(s *scene) {
	s.deploy(shop + pair("1"))
	survived := s.remember("ns/NS-shop", "pvc/NS-shop/orders")
	s.poison(imageOf("api", "bad"), "crashes")
	s.run("kubectl fluxguard lock deploy/web")
	uninstall := s.pinUntilUninstall()
	s.stopWebhook(s.t)

	// Flux can repair fluxguard, and leaves the poison filter in place when it does.
	s.commit("platform", tree{"fluxguard": s.shippedConfiguration()})
	s.apply(kustomization("fluxguard", "platform"))
	s.awaitReady("ks/fluxguard")

	s.deploy(shop + pair("2") + namespaceNamed("NS-new"))
	s.expect("deploy/api", image, imageOf("api", "2"))
	s.expect("deploy/web", image, imageOf("web", "1"))

	s.commit("repo", tree{"apps": shop + deployment("api", "bad") + deployment("web", "2")})
	s.awaitPart("ks/apps", message, `failed calling webhook "poison.fluxguard.io"`)

	s.commit("repo", tree{"apps": pair("2")})
	s.awaitPart("ks/apps", message, `Namespace/NS-shop delete failed: Internal error occurred: failed calling webhook`)
	s.expect("cm/NS-shop/settings", uid, absent)
	survived()

	s.run("flux suspend kustomization fluxguard")
	uninstall()
}

// shippedConfiguration returns the webhook configuration without what the controller adds.
func (s *scene) shippedConfiguration() string {
	var config admissionv1.ValidatingWebhookConfiguration
	must.Succeed(s.t, s.Client.Get(s.t.Context(), client.ObjectKey{Name: match.Name}, &config))
	config.TypeMeta, config.ObjectMeta = match.Configuration().TypeMeta, metav1.ObjectMeta{Name: match.Name}
	for i, webhook := range config.Webhooks {
		if webhook.Name == match.ClaimOwnerWebhook || webhook.Name == match.PoisonWebhook || webhook.Name == match.PoisonPodsWebhook {
			config.Webhooks[i].Rules = nil
		}
		if webhook.Name == match.PoisonOpenWebhook {
			config.Webhooks[i].ObjectSelector = nil
		}
		config.Webhooks[i].MatchConditions = slices.DeleteFunc(webhook.MatchConditions, func(c admissionv1.MatchCondition) bool {
			return c.Name == match.FilterCondition
		})
	}
	manifest, err := yaml.Marshal(config)
	must.Succeed(s.t, err)
	return string(manifest)
}
