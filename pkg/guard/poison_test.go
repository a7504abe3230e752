package guard_test

import (
	"strings"
	"testing"

	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/test/object"
)

const digest = "sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

func TestPoisonMatches(t *testing.T) {
	for _, tc := range []struct{ spec, bans, spares string }{
		{"image: 'nginx:1'", "nginx:1 docker.io/library/nginx:1 index.docker.io/nginx:1 nginx:1@" + digest, "nginx:10 nginx ghcr.io/nginx:1 acme/nginx:1"},
		{"image: nginx", "nginx nginx:1 nginx@" + digest, "nginx-plus:1"},
		{"image: 'nginx:latest'", "nginx", "nginx@" + digest},
		{"image: 'localhost:5000/web'", "localhost:5000/web:1", "localhost/web:5000"},
		{"image: 'ghcr.io/acme/web:1.4.*'", "ghcr.io/acme/web:1.4.0 GHCR.io/acme/web:1.4.2-rc1", "ghcr.io/acme/web:1.40 ghcr.io/acme/web"},
		{"image: 'web@" + digest + "'", "web@" + digest + " mirror.example/other:2@" + digest, "web:1"},
		{"image: 'web:1', digests: ['" + digest + "']", "web:1 other@" + digest, "web:2"},
		{"image: web, semver: '>=1.4.0 <1.4.3'", "web:1.4.0 web:v1.4.2 web:1.4.2-alpine", "web:1.4.3 web:1.3.9 web:main web"},
		{"image: web, semver: '>=16'", "web:16 web:2026.1.0", "web:1234567 web:20240101-abcdef"},
	} {
		entry := parsePoison(object.Parse(poisonImage(tc.spec)))
		for images, want := range map[string]bool{tc.bans: true, tc.spares: false} {
			for image := range strings.FieldsSeq(images) {
				if ref, err := guard.ParseReference(image); err != nil || entry.Matches(ref) != want {
					t.Errorf("{%s} bans %s: got %t, %v", tc.spec, image, !want, err)
				}
			}
		}
	}
}

func TestPoisonRefusesWhatIntroducesIt(t *testing.T) {
	const containers = "containers: [{name: app, image: 'web:2'}]"
	bob, bad, strict := kubectl("bob"), banned("image: 'web:2'"), banned("image: 'web:2', strict: true")
	running := object.Create("kubectl", deployment("", "web:2"))
	inProd := banned("image: 'web:2', namespaceSelector: {matchLabels: {tier: prod}}")
	kind := func(apiVersion, kind, body string) string {
		return "{apiVersion: " + apiVersion + ", kind: " + kind + ", metadata: {namespace: shop, name: web}, " + body + "}"
	}
	const template = "template: {spec: {" + containers + "}}"
	judge(t, guard.CheckPoison, []row{
		{
			"the denial has the object, the cause and the remedy", bob.patches(web(), setImage("web:2")),
			banned("image: 'web:2', reason: corrupts carts, expires: '2027-02-01T00:00:00Z'"),
			`Deployment/shop/web uses the poison image web:2 in container app, banned by PoisonImage/bad until 2027-02-01T00:00:00Z ("corrupts carts"). ` +
				"Use another image, or lift the ban: kubectl fluxguard poison remove bad",
		},
		{"another tag", bob.patches(web(), setImage("web:3")), bad, admitted},
		{"an init container", bob.creates(pod("", "initContainers: [{name: x, image: 'web:2'}]")), bad, "in init container x"},
		{"an ephemeral container", bob.patches(object.Parse(pod("", "")), "spec: {ephemeralContainers: [{name: x, image: 'web:2'}]}"), bad, "in ephemeral container x"},
		{"an image volume", bob.creates(pod("", "volumes: [{name: x, image: {reference: 'web:2'}}]")), bad, "in volume x"},
		{"a CronJob", bob.creates(kind("batch/v1", "CronJob", "spec: {jobTemplate: {spec: {"+template+"}}}")), bad, "CronJob/shop/web uses"},
		{"a PodTemplate", bob.creates(kind("v1", "PodTemplate", template)), bad, "PodTemplate/shop/web uses"},
		{"a Rollout", bob.creates(kind("argoproj.io/v1alpha1", "Rollout", "spec: {"+template+"}")), bad, "Rollout/shop/web uses"},
		{"a ScaledJob", bob.creates(kind("keda.sh/v1alpha1", "ScaledJob", "spec: {jobTargetRef: {"+template+"}}")), bad, "ScaledJob/shop/web uses"},
		{"a CronJob's new Job", kubectl(kubernetes).creates(kind("batch/v1", "Job", "spec: {"+template+"}")), bad, "Job/shop/web uses"},
		{"what runs it is scaled", bob.patches(running, "spec: {replicas: 5}"), strict, admitted},
		{"respelled", bob.patches(running, setImage("docker.io/library/web:2")), strict, admitted},
		{"and deleted", bob.deletes(running), strict, admitted},
		{"but not moved to another banned tag", bob.patches(running, setImage("web:3")), banned("image: web"), "poison image web:3"},
		{"its Pods are replaced", kubectl(kubernetes).creates(pod(controlled, containers)), bad, "warning: uses the poison image"},
		{"unless strict", kubectl(kubernetes).creates(pod(controlled, containers)), strict, "uses the poison image"},
		{"a person is no controller", bob.creates(pod(controlled, containers)), bad, "uses the poison image"},
		{"expired", bob.creates(pod("", containers)), banned("image: web, expires: '2026-01-01T00:00:00Z'"), admitted},
		{"a selected Namespace", bob.creates(pod("", containers)), append(inProd, object.Parse(namespace("tier: prod"))), "uses the poison image"},
		{"another Namespace", bob.creates(pod("", containers)), append(inProd, object.Parse(namespace("tier: dev"))), admitted},
		{"a restore", kubectl(velero).creates(deployment("", "web:2")), strict, "warning: uses the poison image"},
	})
}

func TestMalformedPoisonImage(t *testing.T) {
	entry := func(spec, want string) row { return row{spec, kubectl("bob").creates(poisonImage(spec)), nil, want} }
	judge(t, guard.CheckPoisonImage, []row{
		entry("image: 'web:1.[0-4]?'", admitted),
		entry("image: Web", "must be lowercase"),
		entry("image: 'acme/*'", "invalid reference format"),
		entry("image: 'web:['", "tag glob"),
		entry("image: 'web@sha256:12'", `digest "sha256:12"`),
		entry("image: web, semver: banana", `semver range "banana"`),
		entry("image: 'web:1', semver: '<2'", "not one tag or digest"),
		entry("image: web, namespaceSelector: {matchExpressions: [{key: a, operator: Is}]}", "namespaceSelector"),
		{"one that got in can be cleaned up", kubectl("bob").patches(object.Parse(poisonImage("image: Web")), "metadata: {finalizers: []}"), nil, admitted},
	})
}
