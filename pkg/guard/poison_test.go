package guard_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fluxguard/fluxguard/internal/helmrelease"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/test/must"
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
		{"image: 'nginx:1.2.x'", "nginx:1.2.0 nginx:1.2.13-alpine nginx:1.2.x", "nginx:1.20.0 nginx:1.3.0"},
		{"image: 'nginx:v1.X.X-alpine'", "nginx:v1.2.3-alpine", "nginx:v1.2.3 nginx:v2.0.0-alpine"},
		{"image: 'web:linux.x'", "web:linux.x", "web:linux.1"},
		{"image: 'ghcr.io/acme/web'", "ghcr.io./acme/web:1 GHCR.io.:443/acme/web", "ghcr.io.example/acme/web"},
		{"image: 'ghcr.io./*'", "ghcr.io/acme/web:1", "acme/web"},
		{"image: 'my.app:1'", "my.app:1", "my.app:2"},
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

func TestARegistryAloneIsNoBan(t *testing.T) {
	for _, registry := range []string{"ghcr.io", "registry.example.com:5000", "localhost:5000"} {
		verdict, err := newCluster().guard().Judge(t.Context(), guard.CheckPoisonImage, kubectl("bob").creates(poisonImage("image: '"+registry+"'")))
		expect(t, verdict, err, `To ban all of its images, write "`+registry+`/*"`)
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
		entry("image: 'acme/We*'", "must be all of its last part"),
		entry("image: 'web:['", "tag glob"),
		entry("image: 'web@sha256:12'", `digest "sha256:12"`),
		entry("image: web, semver: banana", `semver range "banana"`),
		entry("image: 'web:1', semver: '<2'", "not one tag or digest"),
		entry("image: web, namespaceSelector: {matchExpressions: [{key: a, operator: Is}]}", "namespaceSelector"),
		{"one that got in can be cleaned up", kubectl("bob").patches(object.Parse(poisonImage("image: Web")), "metadata: {finalizers: []}"), nil, admitted},
	})
}

func TestWideEntries(t *testing.T) {
	for spec, images := range map[string][2]string{
		"image: 'vendor/*'":                            {"vendor/a docker.io/vendor/a/b:1", "vendorlegacy/a vendor ghcr.io/vendor/a"},
		"image: 'ghcr.io/*:1'":                         {"ghcr.io/a:1 ghcr.io:443/a/b:1", "ghcr.io/a:2 ghcr.io:5000/a:1 ghcr.io.example/a:1"},
		"image: 'vendor/*', anyRegistry: true":         {"vendor/a m.example/hub/vendor/a", "m.example/oldvendor/a m.example/vendor"},
		"image: 'nginx:1', anyRegistry: true":          {"nginx:1 m.example/library/nginx:1 m.example/hub/nginx:1", "my-nginx:1 nginx/exporter:1 nginx:2"},
		"image: 'ghcr.io/acme/web', anyRegistry: true": {"m.example/ghcr.io/acme/web:1 acme/web", "m.example/notacme/web m.example/web"},
		"image: 'registry:443/web'":                    {"registry:443/web", "registry/web"},
	} {
		list := guard.NewPoisonList([]*guard.Poison{parsePoison(banned(spec)[0])})
		for i, want := range []int{1, 0} {
			for image := range strings.FieldsSeq(images[i]) {
				if got := len(list.Matching(must.Value(guard.ParseReference(image)), time.Time{})); got != want {
					t.Errorf("%s against %s: %d entries", spec, image, got)
				}
			}
		}
	}
	bob := kubectl("bob")
	judge(t, guard.CheckPoisonImage, []row{
		{"every image", bob.creates(poisonImage("image: '*/*'")), nil, "would ban every image"},
		{"a registry in any", bob.creates(poisonImage("image: 'ghcr.io/*', anyRegistry: true")), nil, "would ban every image"},
		{"a part of a name", bob.creates(poisonImage("image: 'vendor/app*'")), nil, "must be all of its last part"},
	})
}

func TestTheReleaseRuleFindsEveryForm(t *testing.T) {
	const database = "{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, metadata: {name: db}, spec: {imageName: 'postgres:16'}}"
	const role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {namespace: shop, name: 'system:leader'}, rules: [{verbs: [%s]}]}"
	for want, tc := range map[string]struct {
		manifest string
		cluster  []object.Object
	}{
		"poison image web:2":            {deployment("", "web:2"), banned("image: 'docker.io/*'")},
		"poison image m.io/a/web:2":     {deployment("", "m.io/a/web:2"), banned("image: web, anyRegistry: true")},
		"postgres:16 in spec.imageName": {database, banned("image: postgres")},
		"system:leader is locked":       {fmt.Sprintf(role, "list"), with(object.Apply("helm", fmt.Sprintf(role, "get")).Patch("fluxguard", lock("all", "")))},
	} {
		verdict, err := judgeRelease(t.Context(), newCluster(tc.cluster...).guard(), &helmrelease.Release{Name: "pay", Namespace: "shop", Manifest: tc.manifest})
		expect(t, verdict, err, want)
	}
}

func TestATagThatYAMLReadsAsANumber(t *testing.T) {
	release := object.Create("kubectl", "{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {namespace: shop, name: pay}, spec: {values: {image: {tag: 1.2}}}}")
	change := kubectl("bob").patches(release.Patch("fluxguard", lock("images", "")), "spec: {values: {image: {tag: 2}}}")
	judge(t, guard.CheckLock, []row{{"is an image", change, nil, "the image of spec.values.image.tag"}})
}
