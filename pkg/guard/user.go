package guard

import (
	"path"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
)

// User is the authenticated sender of a request. Unlike the field manager, the client cannot choose it.
type User authenticationv1.UserInfo

const serviceAccountPrefix = "system:serviceaccount:"

func (u User) matches(patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, u.Username)
		return matched
	})
}

// isAmong reports whether a list has the user's name, or one of the user's groups.
func (u User) isAmong(names []string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return name == u.Username || slices.Contains(u.Groups, name) })
}

func (u User) isServiceAccount() bool { return strings.HasPrefix(u.Username, serviceAccountPrefix) }

func (u User) isServiceAccountOf(namespace string) bool {
	return strings.HasPrefix(u.Username, serviceAccountPrefix+namespace+":")
}

// kubernetesAccounts are the accounts of kube-controller-manager that write
// what a rule might guard. Other accounts in kube-system, such as Argo CD's,
// are judged like anyone else.
const kubernetesAccounts = "attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|" +
	"cronjob-controller|daemon-set-controller|deployment-controller|device-taint-eviction-controller|endpoint-controller|endpointslice-controller|" +
	"endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|" +
	"horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|" +
	"node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|" +
	"pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|" +
	"root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|" +
	"ttl-after-finished-controller"

// platformUsers are Kubernetes' own users, and those that scale and drain in its place: GKE's autoscaler, and
// Karpenter, which deletes a bare Pod once a node's grace period has run out.
const platformUsers = "apiserver|kube-controller-manager|kube-scheduler|vpa-recommender|" +
	"serviceaccount:karpenter:karpenter|serviceaccount:kube-system:karpenter"

// KubernetesUsers is a regular expression for Kubernetes' own controllers.
const KubernetesUsers = "^system:(" + platformUsers + "|node:.*|serviceaccount:kube-system:(" + kubernetesAccounts + "))$"

// isKubernetes matches KubernetesUsers.
func (u User) isKubernetes() bool {
	name, isSystem := strings.CutPrefix(u.Username, "system:")
	account, inKubeSystem := strings.CutPrefix(name, "serviceaccount:kube-system:")
	return isSystem && (strings.HasPrefix(name, "node:") || isAlternative(platformUsers, name) || inKubeSystem && isAlternative(kubernetesAccounts, account))
}

func isAlternative(alternatives, name string) bool {
	for alternative := range strings.SplitSeq(alternatives, "|") {
		if alternative == name {
			return true
		}
	}
	return false
}
