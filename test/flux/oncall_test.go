package flux_test

import (
	"fmt"
	"os"
	"strings"

	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

// binding gives a role to a user, until the scenario's namespace is deleted.
const binding = `---
apiVersion: rbac.authorization.k8s.io/v1
kind: %[1]s
metadata: {name: NS-%[4]s, namespace: "%[2]s", ownerReferences: [{apiVersion: v1, kind: Namespace, name: NS, uid: %[6]s}]}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: %[3]s, name: %[4]s}
subjects: [{kind: User, name: %[5]s}]
`

// asOnCall has each scenario run the plugin with no rights but those of docs/how-to/give-on-call-engineers-access.md,
// and some more ClusterRoles.
func asOnCall(scenarios []scenario, roles ...string) (played []scenario) {
	for _, original := range scenarios {
		played = append(played, scenario{original.name, func(s *scene) {
			s.user = s.expand("NS-oncall")
			defer func() { s.user = "" }() // The clean-up is an admin's.
			s.apply(string(must.Value(os.ReadFile("../../manifests/components/oncall/role.yaml"))))
			s.bind("ClusterRoleBinding", "", "ClusterRole", "fluxguard-oncall")
			for _, role := range roles {
				s.bind("ClusterRoleBinding", "", "ClusterRole", role)
			}
			s.bind("RoleBinding", "flux-system", "Role", "fluxguard-oncall")
			s.awaitSaying("kubectl auth can-i create poisonimages --as=NS-oncall", "yes")
			s.letEdit("NS")
			original.play(s)
		}})
	}
	return played
}

func (s *scene) bind(kind, namespace, roleKind, role string) {
	s.t.Helper()
	s.apply(fmt.Sprintf(binding, kind, namespace, roleKind, role, s.user, s.get("ns/NS", uid)))
}

// letEdit makes a namespace one of the applications', in which the scene's user has the role edit.
func (s *scene) letEdit(namespace string) {
	s.t.Helper()
	s.bind("RoleBinding", namespace, "ClusterRole", "edit")
	s.awaitSaying("kubectl auth can-i patch deployments -n "+namespace+" --as="+s.user, "yes")
}

// A tenant has only edit. What it may not pause and resume, the webhook does.
func tenantRollsBack(s *scene) {
	s.user = s.expand("NS-tenant")
	s.letEdit("NS")
	s.releaseTwice(func(release string) string { return release })
	hookRanOnce := s.remember("cm/hook-bad")
	s.says("kubectl fluxguard lock deploy/web --rollback", "rolled back to revision 1")
	s.await("hr/app", suspended+" "+held, "true truedisabled")
	s.fails("kubectl fluxguard unlock deploy/web", "left locked, because the unlock may deploy what the rollback abandoned")
	s.expect("deploy/web", image+locked, imageOf("web", "1")+"all")

	s.deploy(helmRelease(deployment("web", "fixed")))
	s.run("kubectl fluxguard unlock deploy/web --yes")
	s.expectOnlyTheFix(hookRanOnce)
}

// awaitMayApprove waits until the scene's user has, or lacks, the right to move gates. kubectl cannot ask about a resource that is not served.
func (s *scene) awaitMayApprove(want bool) {
	s.t.Helper()
	sandbox.Eventually(s.t, func() error {
		if rules := s.run("kubectl auth can-i --list --as=" + s.user); strings.Contains(rules, "gates.fluxguard.io") != want {
			return fmt.Errorf("%s has these rights:\n%s", s.user, rules)
		}
		return nil
	})
}
