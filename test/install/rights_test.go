package install_test

import (
	"strings"
	"testing"

	"github.com/fluxguard/fluxguard/manifests"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

func webhookAccount(t *testing.T, s *sandbox.Sandbox) {
	kubeconfig, err := s.ServiceAccountKubeconfig(t.Context(), manifests.Namespace, manifests.Name)
	must.Succeed(t, err)
	// The webhook's own namespace is exempt from its rules, so only RBAC and the policy can refuse.
	const (
		deployment = "-n fluxguard-system patch deploy/fluxguard --dry-run=server -p "
		config     = "patch validatingwebhookconfiguration/fluxguard --dry-run=server -p "
		flux       = "patch kustomization/shop --type=merge --dry-run=server -p "
		selector   = `"objectSelector":{"matchLabels":{"a":"b"}}`

		admitted     = ""
		byRBAC       = `cannot \w+ resource`
		onlyKeys     = "may change only fluxguard's labels and annotations"
		onlyMetadata = "may change nothing outside metadata"
		onlyFilter   = "may change only its own match condition"
	)
	rule := func(resource, operation string) string {
		return `{"apiGroups":[""],"apiVersions":["*"],"resources":["` + resource + `"],"operations":["` + operation + `"]}`
	}
	for command, refusal := range map[string]string{
		deployment + `{"metadata":{"labels":{"fluxguard.io/held":"true","kustomize.toolkit.fluxcd.io/reconcile":"disabled"}}}`: admitted,
		flux + `{"spec":{"suspend":true}}`: admitted,
		config + `{"webhooks":[{"name":"poison.fluxguard.io","matchConditions":[{"name":"fluxguard-filter","expression":"true"}]}]}`: admitted,

		deployment + `{"spec":{"template":{"spec":{"containers":[{"name":"webhook","image":"other"}]}}}}`: onlyMetadata,
		deployment + `{"spec":{"template":{"metadata":{"labels":{"fluxguard.io/held":"true"}}}}}`:         onlyMetadata,
		deployment + `{"spec":{"replicas":0}}`:                                                            onlyMetadata,
		flux + `{"spec":{"path":"./other"}}`:                                                              onlyMetadata,

		deployment + `{"metadata":{"labels":{"team":"other"}}}`:                          onlyKeys,
		deployment + `{"metadata":{"labels":{"app.kubernetes.io/name":null}}}`:           onlyKeys,
		flux + `{"metadata":{"finalizers":null}}`:                                        onlyKeys,
		config + `{"metadata":{"annotations":{"cert-manager.io/inject-ca-from":"a/b"}}}`: onlyKeys,

		config + `{"webhooks":[{"name":"poison.fluxguard.io","clientConfig":{"url":"https://127.0.0.1:1"}}]}`:                       onlyFilter,
		config + `{"webhooks":[{"name":"lock.fluxguard.io","failurePolicy":"Ignore"}]}`:                                             onlyFilter,
		config + `{"webhooks":[{"name":"lock.fluxguard.io","$patch":"delete"}]}`:                                                    onlyFilter,
		config + `{"webhooks":[{"name":"lock.fluxguard.io","matchConditions":[{"name":"fluxguard-filter","expression":"false"}]}]}`: onlyFilter,
		config + `{"webhooks":[{"name":"poison.fluxguard.io","matchConditions":[{"name":"other","expression":"false"}]}]}`:          onlyFilter,
		config + `{"webhooks":[{"name":"poison-open.fluxguard.io","rules":[` + rule("pods", "CREATE") + `]}]}`:                      onlyFilter,
		config + `{"webhooks":[{"name":"poison.fluxguard.io","rules":[` + rule("*", "CREATE") + `]}]}`:                              onlyFilter,
		config + `{"webhooks":[{"name":"poison.fluxguard.io","rules":[` + rule("secrets", "CREATE") + `]}]}`:                        onlyFilter,
		config + `{"webhooks":[{"name":"poison.fluxguard.io","rules":[` + rule("pods", "DELETE") + `]}]}`:                           onlyFilter,
		config + `{"webhooks":[{"name":"poison.fluxguard.io","rules":[` + rule("pods", "CREATE") + `]}]}`:                           admitted,

		config + `{"webhooks":[{"name":"poison-pods.fluxguard.io",` + selector + `}]}`:                              onlyFilter,
		config + `{"webhooks":[{"name":"poison-pods.fluxguard.io","rules":[` + rule("secrets", "CREATE") + `]}]}`:   onlyFilter,
		config + `{"webhooks":[{"name":"poison-open.fluxguard.io",` + selector + `}]}`:                              admitted,
		config + `{"webhooks":[{"name":"poison.fluxguard.io",` + selector + `}]}`:                                   onlyFilter,
		config + `{"webhooks":[{"name":"owner-open.fluxguard.io",` + selector + `}]}`:                               onlyFilter,
		config + `{"webhooks":[{"name":"lock.fluxguard.io",` + selector + `}]}`:                                     onlyFilter,
		config + `{"webhooks":[{"name":"poison-open.fluxguard.io","namespaceSelector":{"matchLabels":{"a":"b"}}}]}`: onlyFilter,

		"get secrets -A": byRBAC,
		"-n fluxguard-system get secret fluxguard-tls":                       byRBAC,
		"-n fluxguard-system delete deploy/fluxguard --dry-run=server":       byRBAC,
		"-n fluxguard-system run pod --image=other --dry-run=server":         byRBAC,
		"delete validatingadmissionpolicybinding/fluxguard --dry-run=server": byRBAC,
	} {
		got := kubectl(t, s, append(strings.Fields(command), "--kubeconfig", kubeconfig)...)
		if (got.code == 0) != (refusal == admitted) || !got.matches(refusal) {
			t.Errorf("kubectl %s: want %q, got exit code %d and %s", command, refusal, got.code, got.output)
		}
	}
}

func userRoles(t *testing.T, s *sandbox.Sandbox) {
	as := func(user, command string) outcome {
		t.Helper()
		return kubectl(t, s, append(strings.Fields("fluxguard "+command), "--as", user)...)
	}
	s.Kubectl(t, "create", "clusterrole", "deployments", "--verb=get,list,patch", "--resource=deployments")
	s.Kubectl(t, "create", "clusterrolebinding", "deployments", "--clusterrole=deployments", "--user=developer", "--user=overrider")
	s.Kubectl(t, "create", "clusterrolebinding", "viewer", "--clusterrole=fluxguard-viewer", "--user=viewer")
	s.Kubectl(t, "create", "clusterrolebinding", "poisoner", "--clusterrole=fluxguard-poisoner", "--user=poisoner")
	s.Kubectl(t, "-n", "shop", "create", "rolebinding", "overrider", "--clusterrole=fluxguard-overrider", "--user=overrider")
	const unlock = "unlock -n shop deploy/web --force --dry-run=server"
	awaitKubectl(t, s, "^deployment.apps/web unlocked", strings.Fields("fluxguard "+unlock+" --as overrider")...).expect(t, 0)
	as("developer", unlock).expect(t, 1, "override")

	as("developer", "poison list").expect(t, 1, "forbidden")
	as("viewer", "poison list").expect(t, 0, "example.com/bad:1")
	as("viewer", "poison add example.com/worse:1").expect(t, 1, "forbidden")
	as("viewer", "owners ks/shop").expect(t, 0)
	// What a user may not try is not passed.
	as("viewer", "check").expect(t, 2, `^webhooks +ok`, `^lock rule +unknown .*forbidden`)

	as("poisoner", "poison add example.com/worse:1").expect(t, 0)
	as("poisoner", "poison remove example.com/worse:1").expect(t, 0)
}
