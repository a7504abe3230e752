package install_test

import (
	"crypto/tls"
	"crypto/x509"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/manifests"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

func expiresIn(d time.Duration) string {
	return "fluxguard.io/certificate-expires=" + time.Now().Add(d).UTC().Format(time.RFC3339)
}

// trustedCertificate returns the serving certificate, once it has seen that every entry trusts it, that it lasts, and that no other key is kept.
func trustedCertificate(t *testing.T, s *sandbox.Sandbox) *x509.Certificate {
	t.Helper()
	var secret corev1.Secret
	must.Succeed(t, s.Client.Get(t.Context(), client.ObjectKey{Namespace: manifests.Namespace, Name: manifests.TLSSecret}, &secret))
	pair := must.Value(tls.X509KeyPair(secret.Data["tls.crt"], secret.Data["tls.key"]))
	if keys := strings.Count(string(slices.Concat(slices.Collect(maps.Values(secret.Data))...)), "PRIVATE KEY-----"); keys != 2 || pair.Leaf.IsCA {
		t.Errorf("the Secret has %d keys, and it is %t that the certificate is a CA", keys/2, pair.Leaf.IsCA)
	}
	if pair.Leaf.NotAfter.Before(time.Now().AddDate(9, 0, 0)) {
		t.Errorf("the certificate expires at %s", pair.Leaf.NotAfter)
	}
	expectTrusted(t, s, pair.Leaf)
	return pair.Leaf
}

func expectTrusted(t *testing.T, s *sandbox.Sandbox, serving *x509.Certificate) {
	t.Helper()
	var configuration admissionv1.ValidatingWebhookConfiguration
	must.Succeed(t, s.Client.Get(t.Context(), client.ObjectKey{Name: manifests.Name}, &configuration))
	for _, webhook := range configuration.Webhooks {
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(webhook.ClientConfig.CABundle)
		if _, err := serving.Verify(x509.VerifyOptions{Roots: roots, DNSName: "fluxguard.fluxguard-system.svc"}); err != nil {
			t.Fatalf("%s: %v", webhook.Name, err)
		}
	}
}

// The sandbox's webhook keeps serving the sandbox's certificate, as a Pod does until its files change.
func madeCertificate(t *testing.T, s *site) {
	s.plugin(t, "install", "--image", image, "--cert-manager=false").expect(t, 1, oneLine("has a certificate of your own"))
	s.Kubectl(t, "annotate", "secret", manifests.TLSSecret, "-n", manifests.Namespace, expiresIn(300*24*time.Hour))
	s.plugin(t, "install", "--image", image, "--cert-manager=false").expect(t, 1, oneLine("has a certificate of your own"))

	// With the date that the annotation has, the certificate counts as one that install has made.
	must.Succeed(t, s.IssueCertificate(t.Context(), 300*24*time.Hour))
	s.play(fault{})
	nothing := func(*testing.T, *os.Process) {}
	s.install(t, nothing, "--cert-manager=false").expect(t, 0, `^Secret/fluxguard-system/fluxguard-tls applied$`, `^fluxguard is installed and answers`)
	writes := s.play(fault{})
	if !strings.HasSuffix(writes[0], "/validatingwebhookconfigurations/fluxguard") {
		t.Errorf("wrote %q, want the new CA trusted first", writes)
	}
	renewed := trustedCertificate(t, s.Sandbox)

	s.install(t, nothing).expect(t, 0, `^Keeping .*: --cert-manager=false$`)
	if !trustedCertificate(t, s.Sandbox).Equal(renewed) {
		t.Error("an upgrade has replaced a new certificate")
	}
	kubectl(t, s.Sandbox, "get", "certificates,secrets", "-n", manifests.Namespace).expect(t, 0).lacks(t, "certificate.cert-manager.io")

	s.install(t, nothing, "--cert-manager").expect(t, 0, `^Certificate/fluxguard-system/fluxguard applied$`)
	kubectl(t, s.Sandbox, "get", "secret", manifests.TLSSecret, "-n", manifests.Namespace, "-o", "yaml").expect(t, 0).lacks(t, "certificate-expires")
	must.Succeed(t, s.IssueCertificate(t.Context(), 90*24*time.Hour))
}

// issueCA does what cert-manager would for the Certificate fluxguard-ca.
func issueCA(t *testing.T, s *site) {
	s.Kubectl(t, "create", "secret", "generic", "fluxguard-ca", "-n", manifests.Namespace, "--from-literal=tls.crt="+string(s.Config.CAData))
}
