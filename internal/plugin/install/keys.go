package install

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/kube"
	"github.com/fluxguard/fluxguard/internal/plugin/lock"
	"github.com/fluxguard/fluxguard/manifests"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

const parallelLists = 8

// marked is an object with labels or annotations of ours. As JSON, it is the merge patch that removes them.
type marked struct {
	id       objmeta.ID
	Metadata struct {
		Labels      map[string]*string `json:"labels,omitempty"`
		Annotations map[string]*string `json:"annotations,omitempty"`
	} `json:"metadata"`
}

func ourKeys(all map[string]string) map[string]*string {
	ours := map[string]*string{}
	for key := range all {
		if strings.HasPrefix(key, v1alpha1.Group+"/") {
			ours[key] = nil
		}
	}
	return ours
}

// findMarked reads the metadata of every object, since no selector finds a prefix. It leaves out what an uninstall deletes.
// With an error, it still returns what it could read.
func (c *Cluster) findMarked(ctx context.Context, served []kube.Kind) ([]marked, error) {
	found, errs := make([][]marked, len(served)), make([]error, len(served))
	var group errgroup.Group
	group.SetLimit(parallelLists)
	for i, kind := range served {
		group.Go(func() error {
			errs[i] = c.Client.EachMetadata(ctx, kube.Query{Kind: kind.GroupKind}, func(object *metav1.PartialObjectMetadata) {
				m := marked{id: objmeta.IDOf(object)}
				m.Metadata.Labels, m.Metadata.Annotations = ourKeys(object.Labels), ourKeys(object.Annotations)
				if len(m.Metadata.Labels)+len(m.Metadata.Annotations) > 0 && kind.Group != v1alpha1.Group && m.id.Home() != manifests.Namespace {
					found[i] = append(found[i], m)
				}
			})
			return nil
		})
	}
	_ = group.Wait() // The errors are in errs.
	return slices.Concat(found...), errors.Join(errs...)
}

func (m marked) change() Change { return Change{m.id.String(), "cleared of fluxguard's keys"} }

// removeKeys takes our keys off every object. Kubernetes copies keys from a Deployment to its ReplicaSets, so it repeats while it finds any.
func (r *Removal) removeKeys(ctx context.Context, progress func(Change)) (err error) {
	const passes = 4
	for range passes {
		found, unread := r.cluster.findMarked(ctx, r.served)
		if len(found) == 0 {
			return unread
		}
		err = fmt.Errorf("something keeps putting fluxguard's keys back on %s", found[0].id)
		for _, m := range found {
			if failure := r.cluster.unmark(ctx, m); failure != nil {
				err = fmt.Errorf("clearing %s: %w", m.id, failure)
			} else {
				progress(m.change())
			}
		}
	}
	return err
}

func (c *Cluster) unmark(ctx context.Context, m marked) error {
	resource, err := c.Client.Resource(m.id.GroupKind(), m.id.Namespace)
	if err != nil {
		return err
	}
	patch, err := json.Marshal(m)
	if err == nil {
		_, err = resource.Patch(ctx, m.id.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: v1alpha1.FieldManager})
	}
	return client.IgnoreNotFound(err)
}

// Dormant names the locks and protections that count again as soon as the webhook is registered. There are none while it is.
func (c *Cluster) Dormant(ctx context.Context) (notices []string, err error) {
	if configuration, err := c.configuration(ctx); err != nil || configuration.Name != "" {
		return nil, err
	}
	listing, err := lock.List(ctx, c.Cluster, "")
	if err != nil {
		return nil, fmt.Errorf("looking for old locks: %w", err)
	}
	for _, row := range listing.Items {
		if !row.Expired {
			notices = append(notices, fmt.Sprintf("%s has a lock, which counts from now on. To lift it: kubectl fluxguard unlock %s", row.Object, row.Object.Target()))
		}
	}
	for _, protection := range listing.Protections {
		notices = append(notices, fmt.Sprintf("%s has a protection, which counts from now on", protection.Object))
	}
	for _, gap := range listing.Gaps {
		notices = append(notices, "there may be more old locks: "+gap)
	}
	return notices, nil
}
