package verb

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/kinds"
)

// access is a request that RBAC has refused.
type access struct{ verb, resource, group, namespace string }

// NameRole adds, to a message that quotes a refusal by RBAC, the role that would allow the request.
// It goes by the API server's words, since Helm and the previews hand their errors on as text.
func NameRole(message string) string {
	refusal := regexp.MustCompile(`cannot (\w+) resource "([^"]+)" in API group "([^"]*)"(?: in the namespace "([^"]+)")?`).FindStringSubmatch(message)
	if refusal == nil {
		return message
	}
	role := access{refusal[1], refusal[2], refusal[3], refusal[4]}.role()
	if role == "" {
		return message
	}
	return fmt.Sprintf("%s. To be allowed that, ask for %s", strings.TrimRight(message, "."), role)
}

// role returns the narrowest role of fluxguard's or of Kubernetes' that has the access, or "".
func (a access) role() string {
	const onCall = "the ClusterRole fluxguard-oncall"
	isRead := slices.Contains([]string{"get", "list", "watch"}, a.verb)
	var kind kinds.Kind
	if rows := kinds.Where(func(row kinds.Kind) bool { return row.Group == a.group && row.Resource == a.resource }); len(rows) > 0 {
		kind = rows[0]
	}
	isFluxs := len(kinds.Where(func(row kinds.Kind) bool { return row.Group == a.group && row.IsPausable() })) > 0
	isNamespace, isConfiguration := kind.Kind == "Namespace", a.resource == "validatingwebhookconfigurations"

	switch {
	case a.resource == "pods/portforward":
		return "the Role fluxguard-oncall in the namespace " + a.namespace
	case isRead && (a.group == v1alpha1.Group || isFluxs || isNamespace || isConfiguration):
		return "the ClusterRole fluxguard-viewer or fluxguard-oncall"
	case (a.verb == "create" || a.verb == "delete") && slices.Contains(flux.HoldableKinds(), kind.GroupKind()):
		return "the ClusterRole fluxguard-pinner"
	case kind.Kind == "PoisonImage":
		return "the ClusterRole fluxguard-poisoner or fluxguard-oncall"
	case kind.Kind == "Freeze":
		return "the ClusterRole fluxguard-freezer"
	case a.verb == "patch" && (kind.IsPausable() || isNamespace), a.verb == "delete" && isConfiguration:
		return onCall
	case a.namespace != "" && !isNamespace && a.isEditable():
		return "the ClusterRole edit in the namespace " + a.namespace
	case isRead && (kind.Tracked || kind.Manager || kind.HasImages()):
		return onCall
	}
	return ""
}

// isEditable reports whether the resource is one of those that applications are made of, and that Kubernetes' role edit covers.
func (a access) isEditable() bool {
	isBuiltIn := slices.Contains([]string{"", "apps", "autoscaling", "batch", "networking.k8s.io", "policy"}, a.group)
	return isBuiltIn && !slices.Contains([]string{"limitranges", "podtemplates", "resourcequotas"}, a.resource)
}
