package guard

import (
	"path"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/fluxguard/fluxguard/pkg/owners"
)

// Request is one write.
type Request struct {
	// ID is the object written. For /scale it is the workload.
	ID owners.ID
	// Old is nil for a create, and New for a delete.
	Old, New *unstructured.Unstructured
	User     User
	// FieldManager is the one that the client named, if any.
	FieldManager string

	// foreseen is true for a delete that a release would end with, and has not sent.
	foreseen bool
}

// User is the authenticated sender of a request: the one thing about it that
// is not the client's word.
type User authenticationv1.UserInfo

// current returns the object as it stands, or as it is being created.
func (r *Request) current() *unstructured.Unstructured {
	if r.Old != nil {
		return r.Old
	}
	return r.New
}

// writer returns the field manager of a create or update. For a client that
// names none, it is the one whose entry the API server has just stamped.
func (r *Request) writer() string {
	if r.FieldManager != "" || r.New == nil {
		return r.FieldManager
	}
	var before []metav1.ManagedFieldsEntry
	if r.Old != nil {
		before = r.Old.GetManagedFields()
	}
	var grown string
	for _, entry := range r.New.GetManagedFields() {
		i := slices.IndexFunc(before, func(e metav1.ManagedFieldsEntry) bool {
			return e.Manager == entry.Manager && e.Operation == entry.Operation && e.Subresource == entry.Subresource
		})
		switch {
		case i < 0 || !entry.Time.Equal(before[i].Time):
			return entry.Manager
		case entry.FieldsV1.Size() > before[i].FieldsV1.Size():
			grown = entry.Manager // times have a resolution of one second
		}
	}
	return grown
}

const serviceAccountPrefix = "system:serviceaccount:"

func (u User) matches(patterns []string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, u.Username)
		return matched
	})
}

func (u User) isServiceAccount() bool { return strings.HasPrefix(u.Username, serviceAccountPrefix) }

// kubernetesAccounts are the accounts of kube-controller-manager that write
// what a rule might guard. Other accounts in kube-system, such as Argo CD's,
// get no pass.
const kubernetesAccounts = "attachdetach-controller|certificate-controller|clusterrole-aggregation-controller|" +
	"cronjob-controller|daemon-set-controller|deployment-controller|endpoint-controller|endpointslice-controller|" +
	"endpointslicemirroring-controller|ephemeral-volume-controller|expand-controller|generic-garbage-collector|" +
	"horizontal-pod-autoscaler|job-controller|legacy-service-account-token-cleaner|namespace-controller|" +
	"node-controller|persistent-volume-binder|pod-garbage-collector|pv-protection-controller|" +
	"pvc-protection-controller|replicaset-controller|replication-controller|resource-claim-controller|" +
	"root-ca-cert-publisher|service-account-controller|service-controller|statefulset-controller|token-cleaner|" +
	"ttl-after-finished-controller"

// KubernetesUsers is a regular expression for Kubernetes' own controllers.
const KubernetesUsers = "^system:(apiserver|kube-controller-manager|kube-scheduler|node:.*|" +
	"serviceaccount:kube-system:(" + kubernetesAccounts + "))$"

// isKubernetes matches KubernetesUsers.
func (u User) isKubernetes() bool {
	if account, found := strings.CutPrefix(u.Username, serviceAccountPrefix+"kube-system:"); found {
		return slices.Contains(strings.Split(kubernetesAccounts, "|"), account)
	}
	return strings.HasPrefix(u.Username, "system:node:") ||
		slices.Contains([]string{"system:apiserver", "system:kube-controller-manager", "system:kube-scheduler"}, u.Username)
}
