package kube

import (
	"context"
	"strings"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
)

// PatchAccess describes patching an object, for an access review.
func (c *Client) PatchAccess(id objmeta.ID) (*authorizationv1.ResourceAttributes, error) {
	mapping, err := c.Mapper.RESTMapping(id.GroupKind())
	if err != nil {
		return nil, err
	}
	return &authorizationv1.ResourceAttributes{
		Verb: "patch", Group: id.Group, Resource: mapping.Resource.Resource, Namespace: id.Home(), Name: id.Name,
	}, nil
}

// MayPatch reports whether the client's own user may patch an object.
func (c *Client) MayPatch(ctx context.Context, id objmeta.ID) (bool, error) {
	access, err := c.PatchAccess(id)
	if err != nil {
		return false, err
	}
	review, err := c.Authorization.SelfSubjectAccessReviews().Create(ctx, &authorizationv1.SelfSubjectAccessReview{
		Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: access},
	}, metav1.CreateOptions{})
	return err == nil && review.Status.Allowed, err
}

// Allows reports whether another user has some access.
func (c *Client) Allows(ctx context.Context, user guard.User, access *authorizationv1.ResourceAttributes) (bool, error) {
	extra := make(map[string]authorizationv1.ExtraValue, len(user.Extra))
	for key, values := range user.Extra {
		extra[key] = authorizationv1.ExtraValue(values)
	}
	review, err := c.Authorization.SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{
		Spec: authorizationv1.SubjectAccessReviewSpec{
			ResourceAttributes: access, User: user.Username, UID: user.UID, Groups: user.Groups, Extra: extra,
		},
	}, metav1.CreateOptions{})
	return err == nil && review.Status.Allowed, err
}

// LacksRight reports whether an error comes from authorization. Admission, a quota and a terminating Namespace answer with a 403 too.
func LacksRight(err error) bool {
	return apierrors.IsForbidden(err) && strings.Contains(err.Error(), `is forbidden: User "`)
}
