package status

import (
	"context"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/internal/plugin/install"
	"github.com/fluxguard/fluxguard/internal/plugin/verb"
	"github.com/fluxguard/fluxguard/manifests"
)

// healthOf is [install.Cluster.Health] with all its reads in one round trip.
func healthOf(ctx context.Context, c *verb.Cluster) (install.Health, error) {
	installation, err := install.Connect(c)
	if err != nil {
		return install.Health{}, err
	}
	// A snapshot shares an answer only in one encoding, so this is the kind of client that Health reads with.
	reader, err := client.New(c.REST, client.Options{Mapper: c.Mapper})
	if err != nil {
		return install.Health{}, err
	}
	ctx = c.Client.Snapshot(ctx)
	named := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: manifests.Namespace, Name: name}
	}
	for _, obj := range []client.Object{
		&admissionv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: manifests.Name}},
		&appsv1.Deployment{ObjectMeta: named(manifests.Name)}, &appsv1.Deployment{ObjectMeta: named(manifests.Watcher)},
		&corev1.Secret{ObjectMeta: named(manifests.TLSSecret)},
	} {
		go func() { _ = reader.Get(ctx, client.ObjectKeyFromObject(obj), obj) }() // Health gets the same answer, and judges it.
	}
	return installation.Health(ctx), nil
}
