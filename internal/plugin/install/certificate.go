package install

import (
	"context"
	"crypto/x509"
	"fmt"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/manifests"
)

func (c *Cluster) checkCertificate(ctx context.Context, config *admissionv1.ValidatingWebhookConfiguration, now time.Time) Result {
	var secret corev1.Secret
	if err := c.client.Get(ctx, client.ObjectKey{Namespace: manifests.Namespace, Name: manifests.TLSSecret}, &secret); absent(err) {
		return Result{Status: Failed, Detail: "there is no Secret " + manifests.TLSSecret, Remedy: renewCertificate}
	} else if err != nil {
		return unknown(err)
	}
	chain, err := cert.ParseCertsPEM(secret.Data[corev1.TLSCertKey])
	if err != nil {
		return Result{Status: Failed, Detail: fmt.Sprintf("Secret %s: %v", manifests.TLSSecret, err), Remedy: renewCertificate}
	}
	return judgeExpiry(chain, config, now)
}

// judgeExpiry goes by whichever expires first: the serving certificate, or the last of its CAs. chain may be empty.
func judgeExpiry(chain []*x509.Certificate, config *admissionv1.ValidatingWebhookConfiguration, now time.Time) Result {
	subject, expires := "it", now.AddDate(1000, 0, 0)
	if len(chain) > 0 {
		expires = chain[0].NotAfter
	}
	for _, webhook := range config.Webhooks {
		authorities, err := cert.ParseCertsPEM(webhook.ClientConfig.CABundle)
		if err != nil {
			return Result{Status: Failed, Detail: webhook.Name + " has no CA bundle", Remedy: "see that cert-manager's cainjector runs, or install with --ca-bundle"}
		}
		last := slices.MaxFunc(authorities, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) })
		if last.NotAfter.Before(expires) {
			subject, expires = "its CA", last.NotAfter
		}
	}

	result := ok("%s is valid until %s", subject, expires.UTC().Format(time.RFC3339))
	switch {
	case expires.Before(now):
		result = Result{Status: Failed, Detail: subject + " expired at " + expires.UTC().Format(time.RFC3339), Remedy: renewCertificate}
	case expires.Before(now.Add(renewalOverdue)):
		result.Status, result.Remedy = Warning, renewCertificate
	}
	return result
}
