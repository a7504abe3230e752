package live

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"

	release "helm.sh/helm/v4/pkg/release/v1"
	"helm.sh/helm/v4/pkg/storage/driver"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

const (
	releaseSecretPrefix = "sh.helm.release.v1."
	// maxReleaseSize bounds what a release Secret may expand to. Helm sets no limit.
	maxReleaseSize = 64 << 20
)

// ErrNotInstalled is wrapped by the error for a Helm release that has no revision.
var ErrNotInstalled = errors.New("no such Helm release is installed")

// StoredRelease is the latest revision of a Helm release, as its Secret's labels tell.
type StoredRelease struct {
	Secret       metav1.ObjectMeta
	Name, Status string
	Revision     int
}

// Ref names the release by the namespace that stores it.
func (r StoredRelease) Ref() objmeta.Ref {
	return objmeta.Ref{Kind: flux.Helm, Namespace: r.Secret.Namespace, Name: r.Name}
}

// RevisionOf names one revision of a release, which need not exist, for [Cluster.DecodeRelease].
func RevisionOf(storage objmeta.Ref, revision int) StoredRelease {
	secret := metav1.ObjectMeta{Namespace: storage.Namespace, Name: fmt.Sprintf("%s%s.v%d", releaseSecretPrefix, storage.Name, revision)}
	return StoredRelease{Secret: secret, Name: storage.Name, Revision: revision}
}

// Releases lists the releases that a namespace stores. It reads metadata only: the Secrets are large, and few are needed.
func (c *Cluster) Releases(ctx context.Context, namespace string) ([]StoredRelease, error) {
	return c.releases.get(namespace, func() ([]StoredRelease, error) {
		kind, err := c.Mapping(corev1.SchemeGroupVersion.WithKind("Secret"))
		if err == nil {
			_, err = c.resource(ctx, kind, namespace)
		}
		if err != nil {
			return nil, err
		}
		secrets, err := c.client.Metadata.Resource(kind.Resource).Namespace(namespace).List(ctx, metav1.ListOptions{LabelSelector: "owner=helm,status!=superseded"})
		if err != nil {
			return nil, err
		}
		if namespace == metav1.NamespaceAll {
			c.allReleasesListed.Store(true)
		}
		latest := map[objmeta.Ref]StoredRelease{}
		for _, secret := range secrets.Items {
			revision, _ := strconv.Atoi(secret.Labels["version"])
			stored := StoredRelease{Secret: secret.ObjectMeta, Name: secret.Labels["name"], Status: secret.Labels["status"], Revision: revision}
			if revision > latest[stored.Ref()].Revision {
				latest[stored.Ref()] = stored
			}
		}
		return slices.DeleteFunc(slices.Collect(maps.Values(latest)), func(r StoredRelease) bool { return r.Status == "uninstalled" }), nil
	})
}

// FindRelease returns one release, named as [StoredRelease.Ref] names it.
func (c *Cluster) FindRelease(ctx context.Context, storage objmeta.Ref) (StoredRelease, error) {
	namespace := storage.Namespace
	if c.allReleasesListed.Load() {
		namespace = metav1.NamespaceAll
	}
	releases, err := c.Releases(ctx, namespace)
	if err != nil {
		return StoredRelease{}, fmt.Errorf("finding the Helm release: %w", err)
	}
	for _, stored := range releases {
		if stored.Ref() == storage {
			return stored, nil
		}
	}
	return StoredRelease{}, fmt.Errorf("%s/%s: %w", storage.Namespace, storage.Name, ErrNotInstalled)
}

// DecodeRelease reads a release's Secret.
func (c *Cluster) DecodeRelease(ctx context.Context, stored StoredRelease) (*release.Release, error) {
	secret, err := c.clientset.CoreV1().Secrets(stored.Secret.Namespace).Get(ctx, stored.Secret.Name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	payload := base64.NewDecoder(base64.StdEncoding, bytes.NewReader(secret.Data["release"]))
	if expanded, err := gzip.NewReader(payload); err == nil {
		if size, _ := io.CopyN(io.Discard, expanded, maxReleaseSize+1); size > maxReleaseSize {
			return nil, fmt.Errorf("secret %s expands past the limit of %d MiB", secret.Name, maxReleaseSize>>20)
		}
	}
	decoded, err := driver.NewSecrets(oneSecret{secret: secret}).Get(secret.Name)
	if err != nil {
		return nil, err
	}
	installed, known := decoded.(*release.Release)
	if !known {
		return nil, fmt.Errorf("secret %s has a release of an unknown format", secret.Name)
	}
	return installed, nil
}

// oneSecret hands Helm's driver a Secret that has been read and measured.
type oneSecret struct {
	corev1client.SecretInterface
	secret *corev1.Secret
}

func (o oneSecret) Get(context.Context, string, metav1.GetOptions) (*corev1.Secret, error) {
	return o.secret, nil
}
