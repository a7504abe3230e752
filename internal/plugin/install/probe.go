package install

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/helmrelease"
	"github.com/fluxguard/fluxguard/internal/match"
	"github.com/fluxguard/fluxguard/pkg/guard"
)

const probeName = match.ProbeFieldManager

// probe is a write that a rule must refuse. Its client can only dry-run.
type probe func(context.Context, client.Client) error

// reaction is what fluxguard made of a probe. The zero value means that it was admitted in silence.
type reaction struct {
	refused, warned bool
	// code is that of a refusal.
	code guard.Code
}

func (r reaction) isSilent() bool { return r == reaction{} }

// ourWarning notes whether any warning came from fluxguard.
type ourWarning bool

func (w *ourWarning) HandleWarningHeaderWithContext(_ context.Context, _ int, _, message string) {
	*w = *w || ourWarning(strings.HasPrefix(message, "fluxguard "))
}

// try sends a probe. An error means that something other than a verdict came back.
func (c *Cluster) try(ctx context.Context, send probe) (reaction, error) {
	var warning ourWarning
	config := rest.CopyConfig(c.REST)
	config.WarningHandlerWithContext = &warning
	direct, err := client.New(config, client.Options{Mapper: c.client.RESTMapper()})
	if err != nil {
		return reaction{}, err
	}
	// Not as "fluxguard", whose writes some rules let through.
	err = send(ctx, client.NewDryRunClient(client.WithFieldOwner(direct, probeName)))
	if denial, refused := guard.DenialOf(err); refused {
		return reaction{refused: true, code: denial.Code}, nil
	}
	return reaction{warned: err == nil && bool(warning)}, err
}

// answers returns nil if the API server gets a verdict from the webhook, in either mode.
func (c *Cluster) answers(ctx context.Context) error {
	got, err := c.try(ctx, unreadableLock)
	if err == nil && got.isSilent() {
		return errors.New("a dry-run that it should refuse was admitted")
	}
	return err
}

func probeMeta(labels map[string]string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, GenerateName: probeName + "-", Labels: labels}
}

func unreadableLock(ctx context.Context, c client.Client) error {
	return c.Create(ctx, &corev1.ConfigMap{ObjectMeta: probeMeta(map[string]string{v1alpha1.LockedLabel: probeName})})
}

func unreadableProtection(ctx context.Context, c client.Client) error {
	return c.Create(ctx, &corev1.ConfigMap{ObjectMeta: probeMeta(map[string]string{v1alpha1.ProtectedLabel: probeName})})
}

// malformed creates an object of one of fluxguard's kinds, with a spec that its CRD allows and the webhook does not.
func malformed(kind string, spec map[string]any) probe {
	return func(ctx context.Context, c client.Client) error {
		object := &unstructured.Unstructured{Object: map[string]any{"spec": spec}}
		object.SetGroupVersionKind(v1alpha1.GroupVersion().WithKind(kind))
		object.SetGenerateName(probeName + "-")
		return c.Create(ctx, object)
	}
}

// workloadOf returns a Job, because Pod Security could refuse a Pod before fluxguard sees it.
func workloadOf(image string) string {
	return fmt.Sprintf(`{"apiVersion": "batch/v1", "kind": "Job", "metadata": {"namespace": "default", "name": %q},
		"spec": {"template": {"spec": {"restartPolicy": "Never", "containers": [{"name": "check", "image": %q}]}}}}`, probeName, image)
}

func poisonWorkload(image string) probe {
	return func(ctx context.Context, c client.Client) error {
		var job unstructured.Unstructured
		if err := job.UnmarshalJSON([]byte(workloadOf(image))); err != nil {
			return err
		}
		return c.Create(ctx, &job)
	}
}

// transferToNobody is refused whatever state the Namespace's owner is in.
func transferToNobody(namespace string) probe {
	return patchNamespace(namespace, "annotations", v1alpha1.OwnerAnnotation, "/not/an/owner/")
}

// patchNamespace sets one key among the labels or the annotations of a Namespace.
func patchNamespace(name, field, key, value string) probe {
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata": {%q: {%q: %q}}}`, field, key, value))
	return func(ctx context.Context, c client.Client) error {
		return c.Patch(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}, patch)
	}
}

// release stores what Helm would before it installs a manifest.
func release(manifest string) probe {
	return func(ctx context.Context, c client.Client) error {
		pending := helmrelease.Release{Name: probeName, Namespace: metav1.NamespaceDefault, Manifest: manifest}
		pending.Info.Status = "pending-install"
		content, err := json.Marshal(pending)
		if err != nil {
			return err
		}
		return releaseSecret(content)(ctx, c)
	}
}

func releaseSecret(content []byte) probe {
	return func(ctx context.Context, c client.Client) error {
		return c.Create(ctx, &corev1.Secret{
			ObjectMeta: probeMeta(map[string]string{"owner": "helm"}),
			Type:       helmrelease.SecretType,
			StringData: map[string]string{"release": base64.StdEncoding.EncodeToString(content)},
		})
	}
}
