package validate

import (
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func (r *rules) policyRules(policyRules []rbacv1.PolicyRule) {
	for i, rule := range policyRules {
		at := field.NewPath("rules").Index(i)
		r.require(at.Child("verbs"), len(rule.Verbs) > 0)
		if len(rule.NonResourceURLs) == 0 {
			r.require(at.Child("apiGroups"), len(rule.APIGroups) > 0)
			r.require(at.Child("resources"), len(rule.Resources) > 0)
		}
	}
}

func (r *rules) binding(role rbacv1.RoleRef, subjects []rbacv1.Subject, isNamespaced bool) {
	at := field.NewPath("roleRef")
	r.require(at.Child("name"), role.Name != "")
	r.require(at.Child("kind"), role.Kind != "")
	oneOf(r, at.Child("apiGroup"), role.APIGroup, rbacv1.GroupName)
	if isNamespaced {
		oneOf(r, at.Child("kind"), role.Kind, "Role", "ClusterRole")
	} else {
		oneOf(r, at.Child("kind"), role.Kind, "ClusterRole")
	}
	for i, subject := range subjects {
		at := field.NewPath("subjects").Index(i)
		r.require(at.Child("name"), subject.Name != "")
		r.require(at.Child("kind"), subject.Kind != "")
		oneOf(r, at.Child("kind"), subject.Kind, rbacv1.ServiceAccountKind, rbacv1.UserKind, rbacv1.GroupKind)
		if subject.Kind != rbacv1.ServiceAccountKind {
			oneOf(r, at.Child("apiGroup"), subject.APIGroup, rbacv1.GroupName)
			continue
		}
		r.form(at.Child("name"), subject.Name, validation.IsDNS1123Subdomain)
		r.refuse(at.Child("apiGroup"), subject.APIGroup != "", "a ServiceAccount has none")
		r.require(at.Child("namespace"), isNamespaced || subject.Namespace != "")
	}
}
