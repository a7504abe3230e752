package install

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/manifests"
)

// Issuer is who issues the webhook's certificate.
type Issuer string

// The issuers. The zero value leaves the choice to [Cluster.Certify].
const (
	ByCertManager Issuer = "cert-manager"
	ByFluxguard   Issuer = "fluxguard"
	// ByUser has put a certificate into the Secret, and names its CA.
	ByUser Issuer = "user"
)

const (
	// Nothing renews a certificate of ours between two installs, so it lasts long, and any install in its last year renews it.
	// The chart's template has the same numbers.
	lifetime    = 3650 * 24 * time.Hour
	renewBefore = 365 * 24 * time.Hour
	// expiresAnnotation marks a Secret that install or the chart has made. Helm cannot read the date from a certificate.
	expiresAnnotation = "fluxguard.io/certificate-expires"

	certManagerAnnotation = "cert-manager.io/certificate-name"
	injectAnnotation      = "cert-manager.io/inject-ca-from"
	certManagerCASecret   = "fluxguard-ca"
	authoritiesKey        = corev1.ServiceAccountRootCAKey
)

// secret returns an empty Secret if there is none.
func (c *Cluster) secret(ctx context.Context, name string) (*corev1.Secret, error) {
	var secret corev1.Secret
	return &secret, client.IgnoreNotFound(c.client.Get(ctx, client.ObjectKey{Namespace: manifests.Namespace, Name: name}, &secret))
}

// configuration returns an empty webhook configuration if there is none.
func (c *Cluster) configuration(ctx context.Context) (*admissionv1.ValidatingWebhookConfiguration, error) {
	var configuration admissionv1.ValidatingWebhookConfiguration
	return &configuration, client.IgnoreNotFound(c.client.Get(ctx, client.ObjectKey{Name: manifests.Name}, &configuration))
}

// isMadeByUs is true of a Secret whose certificate install or the chart has made. The annotation outlasts a
// certificate that cert-manager or the user has replaced, so it counts only while it has that certificate's date.
func isMadeByUs(secret *corev1.Secret) bool {
	chain, err := cert.ParseCertsPEM(secret.Data[corev1.TLSCertKey])
	noted, _ := time.Parse(time.RFC3339, secret.Annotations[expiresAnnotation])
	return err == nil && chain[0].NotAfter.Sub(noted).Abs() < time.Hour
}

// Certify chooses the issuer if the options have none. Where that is fluxguard, it adds the certificate: the present one, or a new one. It writes nothing.
func (c *Cluster) Certify(ctx context.Context, o *Options) (err error) {
	if o.Issuer == "" {
		o.Issuer = ByCertManager
		if _, err := c.client.RESTMapper().RESTMapping(schema.GroupKind{Group: certManagerGroup, Kind: "Certificate"}); absent(err) {
			o.Issuer = ByFluxguard
		} else if err != nil {
			return err
		}
	}
	if o.Issuer != ByFluxguard {
		return nil
	}
	present, err := c.secret(ctx, manifests.TLSSecret)
	if err != nil {
		return err
	}
	isOurs := isMadeByUs(present)
	if present.Name != "" && !isOurs && present.Annotations[certManagerAnnotation] != manifests.Name {
		return fmt.Errorf("the Secret %s/%s has a certificate of your own: name its CA with --ca-bundle, or delete the Secret to have install make one", manifests.Namespace, manifests.TLSSecret)
	}
	if chain, _ := cert.ParseCertsPEM(present.Data[corev1.TLSCertKey]); isOurs && time.Until(chain[0].NotAfter) > renewBefore {
		o.tls = tlsSecret(present.Data, chain[0].NotAfter)
		return nil
	}
	configuration, err := c.configuration(ctx)
	if err == nil {
		o.tls, err = issue(configuration)
	}
	return err
}

// issue makes a CA, signs one certificate with it, and forgets its key. The Secret also lists the CAs
// that the configuration trusts now, because a Pod serves its old certificate for a while.
func issue(configuration *admissionv1.ValidatingWebhookConfiguration) (*corev1.Secret, error) {
	chainPEM, key, err := cert.GenerateSelfSignedCertKeyWithOptions(cert.SelfSignedCertKeyOptions{Host: manifests.Name + "." + manifests.Namespace + ".svc", MaxAge: lifetime})
	if err != nil {
		return nil, err
	}
	chain, err := cert.ParseCertsPEM(chainPEM)
	if err != nil {
		return nil, err
	}
	serving, servingErr := cert.EncodeCertificates(chain[0])
	authorities, err := bundleOf(configuration, chain[1:])
	return tlsSecret(map[string][]byte{corev1.TLSCertKey: serving, corev1.TLSPrivateKeyKey: key, authoritiesKey: authorities}, chain[0].NotAfter), errors.Join(servingErr, err)
}

// bundleOf returns some CAs, followed by the others that a configuration trusts and that have not expired.
func bundleOf(configuration *admissionv1.ValidatingWebhookConfiguration, authorities []*x509.Certificate) ([]byte, error) {
	for _, webhook := range configuration.Webhooks {
		trusted, _ := cert.ParseCertsPEM(webhook.ClientConfig.CABundle) // An entry may have none yet.
		for _, authority := range trusted {
			if authority.NotAfter.After(time.Now()) && !slices.ContainsFunc(authorities, authority.Equal) {
				authorities = append(authorities, authority)
			}
		}
	}
	return cert.EncodeCertificates(authorities...)
}

func tlsSecret(data map[string][]byte, expires time.Time) *corev1.Secret {
	return &corev1.Secret{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: manifests.Namespace, Name: manifests.TLSSecret, Annotations: map[string]string{expiresAnnotation: expires.UTC().Format(time.RFC3339)},
		},
		Type: corev1.SecretTypeTLS, Data: data,
	}
}

// trustNextIssuer has a registered webhook trust the CA of the certificate that the objects bring, before any Pod can serve that certificate.
func (c *Cluster) trustNextIssuer(ctx context.Context, objects []*unstructured.Unstructured) error {
	configuration, err := c.configuration(ctx)
	if err != nil || configuration.Name == "" {
		return err
	}
	wasInjected := configuration.Annotations[injectAnnotation] != ""
	for _, object := range objects {
		switch kind, name := object.GetKind(), object.GetName(); {
		case kind == "Secret":
			var secret corev1.Secret
			if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &secret); err != nil {
				return err
			}
			if err := c.trust(ctx, secret.Data[authoritiesKey]); err != nil {
				return err
			}
			return c.dismissCertManager(ctx)
		case kind == "Certificate" && name == manifests.Name && !wasInjected:
			return c.trustCertManager(ctx, slices.DeleteFunc(slices.Clone(objects), func(other *unstructured.Unstructured) bool {
				return other == object || other.GroupVersionKind().Group != certManagerGroup
			}))
		}
	}
	return nil
}

// dismissCertManager deletes the Certificate, if there is one, for which cert-manager would put its own certificate back.
func (c *Cluster) dismissCertManager(ctx context.Context) error {
	const version = certManagerGroup + "/v1"
	// The Certificate may own the Secret, which must stay.
	err := c.client.Delete(ctx, stub(version, "Certificate", manifests.Name), client.PropagationPolicy(metav1.DeletePropagationOrphan))
	if err == nil { // Its requests would stay too, and keep cert-manager from ever issuing it again.
		err = c.client.DeleteAllOf(ctx, stub(version, "CertificateRequest", ""), client.InNamespace(manifests.Namespace))
	}
	if absent(err) {
		return nil
	}
	return err
}

// trustCertManager applies the objects from which cert-manager makes its CA, and trusts that CA.
func (c *Cluster) trustCertManager(ctx context.Context, objects []*unstructured.Unstructured) error {
	// The chart would take cert-manager's certificate for one of ours.
	unmark := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata": {"annotations": {%q: null}}}`, expiresAnnotation))
	if err := c.client.Patch(ctx, stub("v1", "Secret", manifests.TLSSecret), unmark, client.FieldOwner(fieldManager)); client.IgnoreNotFound(err) != nil {
		return err
	}
	for _, object := range objects {
		if err := c.apply(ctx, object); err != nil {
			return err
		}
	}
	return await(ctx, func(ctx context.Context) error {
		secret, err := c.secret(ctx, certManagerCASecret)
		if err == nil {
			err = c.trust(ctx, secret.Data[corev1.TLSCertKey])
		}
		if err != nil {
			return fmt.Errorf("waiting for cert-manager's CA in the Secret %s: %w", certManagerCASecret, err)
		}
		return nil
	})
}

// trust adds CAs to every entry of the webhook configuration, and ends an injection that would take them out again.
func (c *Cluster) trust(ctx context.Context, authoritiesPEM []byte) error {
	authorities, err := cert.ParseCertsPEM(authoritiesPEM)
	if err != nil {
		return err
	}
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		configuration, err := c.configuration(ctx)
		if err != nil {
			return err
		}
		bundle, err := bundleOf(configuration, authorities)
		if err != nil {
			return err
		}
		delete(configuration.Annotations, injectAnnotation)
		for i := range configuration.Webhooks {
			configuration.Webhooks[i].ClientConfig.CABundle = bundle
		}
		return c.client.Update(ctx, configuration, client.FieldOwner(fieldManager))
	})
}
