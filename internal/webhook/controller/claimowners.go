package controller

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/internal/match"
)

// reconcileClaimOwners tells the API server which resources own volume claims. So their prune fails closed, and that of every other kind does not.
func (l *leader) reconcileClaimOwners(ctx context.Context, _ all) (time.Time, error) {
	configuration, err := l.readConfiguration(ctx)
	if configuration == nil {
		return time.Time{}, err
	}
	i := slices.IndexFunc(configuration.Webhooks, func(w admissionv1.ValidatingWebhook) bool { return w.Name == match.ClaimOwnerWebhook })
	if i < 0 {
		return time.Time{}, nil
	}
	resources, err := l.claimOwners(ctx)
	rules, again := match.ClaimOwnerRules(resources), time.Now().Add(recheck) // No watch shows that an owner has gained an owner.
	if err != nil || equality.Semantic.DeepEqual(rules, configuration.Webhooks[i].Rules) {
		return again, err
	}
	// After an apply the webhook would own a share of the entry, and nobody could remove that entry from the manifests.
	encoded, err := json.Marshal(rules)
	if err == nil {
		patch := fmt.Appendf(nil, `[{"op":"test","path":"/webhooks/%[1]d/name","value":%[2]q},{"op":"add","path":"/webhooks/%[1]d/rules","value":%[3]s}]`,
			i, match.ClaimOwnerWebhook, encoded)
		_, err = l.configurations().Patch(ctx, match.Name, types.JSONPatchType, patch, metav1.PatchOptions{FieldManager: v1alpha1.FieldManager})
	}
	return again, err
}

func (l *leader) claimOwners(ctx context.Context) ([]schema.GroupResource, error) {
	kinds, err := l.State.ClaimOwnerKinds(ctx)
	if err != nil {
		return nil, err
	}
	var resources []schema.GroupResource
	for _, kind := range kinds {
		switch mapping, err := l.Client.Mapper.RESTMapping(kind); {
		case err == nil:
			resources = append(resources, mapping.Resource.GroupResource())
		case !meta.IsNoMatchError(err):
			return nil, err
		}
	}
	return resources, nil
}
