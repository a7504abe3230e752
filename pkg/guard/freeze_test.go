package guard_test

import (
	"strings"
	"testing"
	"time"

	"github.com/fluxguard/fluxguard/internal/helmrelease"
	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/test/must"
	"github.com/fluxguard/fluxguard/test/object"
	"github.com/fluxguard/fluxguard/test/selection"
)

// The clock of these tests stands at Friday 01:00 in Berlin.
func freezeManifest(name, spec string) string {
	return "{apiVersion: fluxguard.io/v1alpha1, kind: Freeze, metadata: {name: " + name + "}, " +
		"spec: {namespaceSelector: {matchLabels: {tier: prod}}, timeZone: Europe/Berlin, " + spec + "}}"
}

func freeze(name, spec string) object.Object { return object.Parse(freezeManifest(name, spec)) }

func nights() object.Object { return freeze("nights", "weekly: ['18:00-08:00'], reason: asleep") }

func prodShop() object.Object {
	return object.Create("kubectl-create", namespace("tier: prod, fluxguard.io/freeze: active"))
}

func exemption(by, expires string) string {
	return "metadata: {labels: {fluxguard.io/exempt: 'true'}, annotations: {fluxguard.io/exempt-by: " + by +
		", fluxguard.io/exempt-reason: fix, fluxguard.io/exempt-expires: '" + expires + "'}}"
}

const inAnHour, aMinuteAgo = "2027-01-01T01:00:00Z", "2026-12-31T23:59:00Z"

func TestAFreezeGoesByTheClock(t *testing.T) {
	deploy := kubectl("bob").patches(web(), setImage("web:2"))
	unselected := func(end string) object.Object {
		return prodShop().Patch("x", `metadata: {labels: {tier: dev}, annotations: {fluxguard.io/freeze-windows: '{"nights":"`+end+`"}'}}`)
	}
	judge(t, guard.CheckFreeze, []row{
		{"in a window", deploy, with(prodShop(), nights()), `Namespace/shop is under Freeze/nights ("asleep"). It opens at 2027-01-01T07:00:00Z (Fri 08:00 in Europe/Berlin). ` +
			"For an exception, ask someone who may override locks to run: kubectl fluxguard exempt deployment/web -n shop"},
		{"at its first moment", deploy, with(prodShop(), freeze("a", "weekly: ['1:00-2:00']")), "is frozen"},
		{"at its end, whatever the label", deploy, with(prodShop(), freeze("a", "weekly: ['0:00-1:00']")), admitted},
		{"a minute before", deploy, with(prodShop(), freeze("a", "weekly: ['1:01-2:00']")), admitted},
		{"windows adjoin", deploy, with(prodShop(), nights(), freeze("b", "weekly: ['Fri 8:00-18:00', Sat]")), "opens at 2027-01-03T07:00:00Z"},
		{"a lock outlasts it", deploy, with(prodShop().Patch("x", lock("all", "fluxguard.io/lock-expires: '2027-01-01T09:00:00Z'")), nights()), "opens at 2027-01-01T09:00:00Z"},
		{"it never opens", deploy, with(prodShop(), nights(), freeze("b", "weekly: ['8:00-18:00']")), "no time at which it opens"},
		{"no longer selected", deploy, with(unselected("2027-01-01T07:00:00Z"), nights()), "is frozen"},
		{"since the last window", deploy, with(unselected("2026-12-31T07:00:00Z"), nights()), admitted},
		{"Flux's own", deploy, with(prodShop().Labelled("x", "app.kubernetes.io/part-of: flux"), nights()), admitted},
		{"allowed", deploy, with(prodShop(), freeze("a", "weekly: [Fri], allow: [team-bob]")), admitted},
		{"by only one of two", deploy, with(prodShop(), freeze("a", "weekly: [Fri], allow: [team-bob]"), nights()), "Freeze/nights"},
		{"images only", kubectl("bob").patches(web(), "spec: {replicas: 9}"), with(prodShop(), freeze("a", "weekly: [Fri], scope: images")), admitted},
	})
}

func TestTheMarksOfANamespace(t *testing.T) {
	freezes := guard.Freezes{must.Value(guard.ReadFreeze(nights().Unstructured))}
	for at, want := range map[string]string{
		"2027-01-01T06:59:59Z": `active {"nights":"2027-01-01T07:00:00Z"}`,
		"2027-01-01T07:00:00Z": `scheduled {"nights":"2027-01-02T07:00:00Z"}`,
		"2027-01-01T16:57:59Z": `scheduled {"nights":"2027-01-02T07:00:00Z"}`,
		"2027-01-01T16:58:00Z": `active {"nights":"2027-01-02T07:00:00Z"}`,
	} {
		if label, windows := freezes.Marks(prodShop(), must.Value(time.Parse(time.RFC3339, at))); label+" "+windows != want {
			t.Errorf("at %s: got %s %s", at, label, windows)
		}
	}
}

func TestWhatPassesAFreeze(t *testing.T) {
	frozen := func(more ...object.Object) []object.Object { return append(with(prodShop(), nights()), more...) }
	bob, controller := kubectl("bob"), kustomizeController()
	applied := object.Apply("kustomize-controller", deployment(byKustomization("a"), "web:1"))
	byFlux := controller.applies(applied, deployment(byKustomization("a"), "web:2"))
	exemptWeb, a := web().Patch("fluxguard", exemption("admin", inAnHour)), kustomization("a")
	expired := a.Patch("fluxguard", exemption("admin", aMinuteAgo))
	rollback := `{metadata: {labels: {fluxguard.io/locked: all}, annotations: {fluxguard.io/lock-rollback: "true"}}, ` + setImage("web:0") + "}"
	hook := client{helm, "helm-controller"}.creates(pod("annotations: {helm.sh/hook: pre-upgrade}", ""))
	pay := object.Manager(flux.HelmRelease, "pay", "shop_web_apps_Deployment")
	exemptPay, helmController := pay.Patch("fluxguard", exemption("admin", inAnHour)), client{helm, "helm-controller"}
	ofPay := object.Create("helm-controller", deployment(object.Marks(flux.HelmRelease, "pay"), "web:1")).Patch("helm-controller", annotations(helmMarks))
	ofHelm := object.Create("helm", deployment("", "web:1")).Patch("helm", annotations(helmMarks))
	justExpired := ofHelm.Patch("fluxguard", exemption("admin", aMinuteAgo))
	judge(t, guard.CheckFreeze, []row{
		{"an exempt release's delete", helmController.deletes(ofPay), frozen(exemptPay), admitted},
		{"not a person's, in it", bob.deletes(ofPay), frozen(exemptPay, ofPay.Patch("fluxguard", exemption("admin", inAnHour))), "is frozen"},
		{"an upgrade from before the window", helmController.patches(ofPay, setImage("web:2")), frozen(pay.Patch("x", atWork).Patch("x", "spec: {suspend: true}")), admitted},
		{"not one that nothing has paused", helmController.patches(ofPay, setImage("web:2")), frozen(pay.Patch("x", atWork)), "is frozen"},
		{"the rest of a helm upgrade", client{"bob", "helm"}.patches(justExpired, setImage("web:2")), frozen(justExpired), admitted},
		{"not a hook in another namespace than the release's", hook, frozen(object.Manager(flux.HelmRelease, "other").Patch("fluxguard", exemption("admin", inAnHour))), "is frozen"},
		{"an exempt workload", bob.patches(exemptWeb, setImage("web:2")), frozen(), admitted},
		{"under a lock by hand too", bob.patches(exemptWeb, setImage("web:2")), frozenShop("all"), admitted},
		{"not its deletion", bob.deletes(exemptWeb), frozen(), "is frozen"},
		{"not once expired", bob.patches(web().Patch("fluxguard", exemption("admin", aMinuteAgo)), setImage("web:2")), frozen(), "is frozen"},
		{"not a write that brings its own", controller.patches(applied, "{"+exemption("admin", inAnHour)+", "+setImage("web:2")+"}"), frozen(), "is frozen"},
		{"an exempt Kustomization", byFlux, frozen(a.Patch("fluxguard", exemption("admin", inAnHour))), admitted},
		{"not a person, on its workload", bob.patches(applied, setImage("web:2")), frozen(a.Patch("fluxguard", exemption("admin", inAnHour))), "is frozen"},
		{"not another", byFlux, frozen(kustomization("b").Patch("fluxguard", exemption("admin", inAnHour))), "is frozen"},
		{"not after the expiry", byFlux, frozen(expired), "is frozen"},
		{"but what it is applying then", byFlux, frozen(expired.Patch("controller", atWork)), admitted},
		{"the hook of an exempt release", hook, frozen(exemptPay), admitted},
		{"no other hook", hook, frozen(), "is frozen"},
		{"the rollback of an overrider", plugin("admin").patches(web(), rollback), frozen(), admitted},
		{"nobody else's", plugin("bob").patches(web(), rollback), frozen(), "is frozen"},
	})
}

func TestMakingAnExemption(t *testing.T) {
	admin, ofA := plugin("admin"), object.Apply("kustomize-controller", deployment(byKustomization("a"), "web:1"))
	a, db := kustomization("a").Patch("x", "spec: {dependsOn: [{name: b}]}"), prodShop().Patch("x", "metadata: {name: db}")
	judge(t, guard.CheckExempt, []row{
		{"valid", admin.patches(web(), exemption("admin", inAnHour)), nil, admitted},
		{"without the right", plugin("bob").patches(web(), exemption("bob", inAnHour)), nil, "bob may not exempt Deployment/shop/web"},
		{"prolonged without it", plugin("bob").patches(web().Patch("x", exemption("bob", aMinuteAgo)), exemption("bob", inAnHour)), nil, "bob may not exempt"},
		{"ended without it", plugin("bob").patches(web().Patch("x", exemption("admin", inAnHour)), labels("fluxguard.io/exempt: null")), nil, admitted},
		{"shortened without it", plugin("bob").patches(web().Patch("x", exemption("admin", inAnHour)), exemption("admin", aMinuteAgo)), nil, admitted},
		{"with the right in its namespace", plugin("shopkeeper").patches(ofA, exemption("shopkeeper", inAnHour)), with(a), admitted},
		{"but not in that of a dependency", plugin("shopkeeper").patches(ofA, exemption("shopkeeper", inAnHour)), with(a, kustomization("b", "db_data__ConfigMap"), db), "in the namespace db"},
		{"in another's name", admin.patches(web(), exemption("bob", inAnHour)), nil, "must be your user name, admin"},
		{"for ever", admin.patches(web(), exemption("admin", "")), nil, "within 30 days"},
		{"for a year", admin.patches(web(), exemption("admin", "2028-01-01T00:00:00Z")), nil, "within 30 days"},
		{"a Namespace", admin.patches(prodShop(), exemption("admin", inAnHour)), nil, "only a workload"},
	})
}

func TestWritesOfFreezesAndTheirNamespaces(t *testing.T) {
	bob := kubectl("bob")
	judge(t, guard.CheckSchedule, []row{
		{"valid", bob.creates(freezeManifest("a", "weekly: [Sat]")), nil, admitted},
		{"a bad span", bob.creates(freezeManifest("a", "weekly: [Caturday]")), nil, `weekly span "Caturday": "caturday" is no day of the week`},
		{"a selector that would flap", bob.patches(nights(), "spec: {namespaceSelector: {matchLabels: {fluxguard.io/freeze: scheduled}}}"), nil, "cannot select by them"},
		{"deleting a Namespace", bob.deletes(prodShop()), with(nights()), "Namespace/shop cannot be deleted: Namespace/shop is under Freeze/nights"},
		{"removing its mark", bob.patches(prodShop(), labels("fluxguard.io/freeze: null")), with(nights()), "must keep its marks"},
		{"changing its other labels", bob.patches(prodShop(), labels("tier: dev")), with(nights()), admitted},
	})
}

func TestNoReleaseStartsJustBeforeAWindow(t *testing.T) {
	for span, want := range map[string]string{"1:02-2:00": "It opens at 2027-01-01T01:00:00Z", "1:03-2:00": admitted} {
		cluster := newCluster(prodShop(), freeze("a", "weekly: ['"+span+"']"))
		verdict, err := judgeRelease(t.Context(), cluster.guard(), &helmrelease.Release{Name: "pay", Namespace: "shop", Manifest: deployment("", "web:2")})
		expect(t, verdict, err, want)
	}
}

func service(marks string) string {
	return "{apiVersion: v1, kind: Service, metadata: {namespace: shop, name: web, labels: {" + marks + "}}, spec: {type: ClusterIP}}"
}

// declaredBy returns the Freeze nights as a Kustomization has applied it.
func declaredBy(name string) object.Object {
	return object.Apply("kustomize-controller", strings.Replace(freezeManifest("nights", "weekly: ['18:00-08:00']"), "metadata: {", "metadata: {labels: {"+byKustomization(name)+"}, ", 1))
}

func TestGitChangesNoKindInAFreeze(t *testing.T) {
	controller, a, manifest := kustomizeController(), kustomization("a", "shop_web__Service"), service(byKustomization("a"))
	frozen := func(more ...object.Object) []object.Object { return append(with(prodShop(), nights()), more...) }
	applied := object.Apply("kustomize-controller", manifest)
	changes := controller.applies(applied, strings.Replace(manifest, "ClusterIP", "NodePort", 1))
	operator := client{"system:serviceaccount:flux-system:flux-operator", "flux-operator"}
	waitsForA := kustomization("b").Patch("x", "spec: {dependsOn: [{name: a}]}")
	judge(t, guard.CheckFreeze, []row{
		{"a change", changes, frozen(a), "Service/shop/web is frozen, so Flux cannot change spec.type: Namespace/shop is under Freeze/nights"},
		{"the remedy", changes, frozen(a), "kubectl fluxguard exempt kustomization/a -n flux-system"},
		{"an annotation", controller.patches(applied, annotations("lb: internal")), frozen(a), "cannot change its annotations"},
		{"a prune", controller.deletes(applied), frozen(a), "cannot delete it"},
		{"a new object", controller.creates(manifest), frozen(kustomization("a")), "cannot create it"},
		{"under a lock", changes, append(frozenShop("all"), a), "Namespace/shop is locked"},
		{"a ResourceSet", operator.creates(service(object.Marks(flux.ResourceSet, "set"))), frozen(object.Manager(flux.ResourceSet, "set")), "cannot create it"},

		{"what was deleted by hand comes back", controller.creates(manifest), frozen(a), admitted},
		{"a finalizer", controller.patches(applied, "metadata: {finalizers: [finalizers.fluxcd.io]}"), frozen(a), admitted},
		{"Flux's clean-up", controller.patches(applied.Patch("kubectl", annotations("kubectl.kubernetes.io/last-applied-configuration: x")), annotations("kubectl.kubernetes.io/last-applied-configuration: null")), frozen(a), admitted},
		{"a person", kubectl("bob").patches(applied, "spec: {type: NodePort}"), frozen(a), admitted},
		{"a person's delete", kubectl("bob").deletes(applied), frozen(a), admitted},
		{"another controller", client{keda, "keda"}.patches(applied, "spec: {type: NodePort}"), frozen(a), admitted},
		{"images only", changes, with(prodShop(), freeze("a", "weekly: [Fri], scope: images"), a), admitted},
		{"outside a window", changes, with(prodShop(), freeze("a", "weekly: [Sat]"), a), admitted},
		{"an exempt Kustomization", changes, frozen(a.Patch("fluxguard", exemption("admin", inAnHour))), admitted},
		{"what an exempt one depends on", changes, frozen(a, waitsForA.Patch("fluxguard", exemption("admin", inAnHour))), admitted},

		{"the manager of the Freeze", changes, with(prodShop(), declaredBy("a"), a), admitted},
		{"not its prune, which comes after the Freeze", controller.deletes(applied), with(prodShop(), declaredBy("a"), a), "cannot delete it"},
		{"the prune of what that depends on", controller.deletes(applied), with(prodShop(), declaredBy("b"), a, waitsForA), admitted},
		{"not a bystander", changes, with(prodShop(), declaredBy("b"), a, kustomization("b")), "is frozen"},
	})
}

func TestOnlyControllersHealInAFreeze(t *testing.T) {
	bob, frozen := kubectl("bob"), with(prodShop(), nights())
	pipeline, operator := client{"system:serviceaccount:ci:deployer", "kubectl-create"}, client{"system:serviceaccount:ops:operator", "manager"}
	reloader := client{"system:serviceaccount:ops:reloader", "Reloader"}
	const job = "{apiVersion: batch/v1, kind: Job, metadata: {namespace: shop, name: once, ownerReferences: [{apiVersion: batch/v1, kind: CronJob, name: migrate, uid: u, controller: true}]}}"
	cronJob := object.Parse("{apiVersion: batch/v1, kind: CronJob, metadata: {namespace: shop, name: migrate}}")
	running, owner := object.Parse(pod(controlled, "containers: [{name: app, image: 'web:1'}]")), "metadata: {"+controlled+"}"
	const newImage = "spec: {containers: [{name: app, image: 'web:2'}]}"
	withVariable := func(image, name string) string {
		return "spec: {template: {spec: {containers: [{name: app, image: '" + image + "', env: [{name: " + name + ", value: a1}]}]}}}"
	}
	judge(t, guard.CheckFreeze, []row{
		{"a Job from a CronJob", bob.creates(job), frozen, "kubectl fluxguard exempt cronjob/migrate -n shop"},
		{"by a pipeline", pipeline.creates(job), frozen, "cannot create it"},
		{"from an exempt CronJob", bob.creates(job), append(with(cronJob.Patch("fluxguard", exemption("admin", inAnHour))), frozen...), admitted},
		{"by an operator", operator.creates(job), frozen, admitted},
		{"a Pod's image", bob.patches(running, newImage), frozen, "cannot change spec.containers[0].image"},
		{"in place, by its operator", operator.patches(running, newImage), frozen, admitted},
		{"a Pod's delete", bob.deletes(running), frozen, admitted},
		{"a Pod of an operator that runs as a user", client{"operator", "manager"}.creates(pod(controlled, "")), frozen, admitted},
		{"an owner from a person", bob.patches(web(), owner), frozen, "cannot give it a controller"},
		{"an adoption", operator.patches(web(), owner), frozen, admitted},

		{"Reloader's variable", reloader.patches(web(), withVariable("web:1", "STAKATER_DB_SECRET")), frozen, admitted},
		{"Reloader's annotation", reloader.patches(web(), "spec: {paused: true, template: {metadata: {annotations: {reloader.stakater.com/last-reloaded-from: x}}}}"), frozen, admitted},
		{"not with an image", reloader.patches(web(), withVariable("web:2", "STAKATER_DB_SECRET")), frozen, "is frozen"},
		{"not another variable", reloader.patches(web(), withVariable("web:1", "DEBUG")), frozen, "is frozen"},
		{"not a person in its name", client{"bob", "Reloader"}.patches(web(), withVariable("web:1", "STAKATER_DB_SECRET")), frozen, "is frozen"},
	})
}

func TestNoNamespaceIsMadeIntoAWindow(t *testing.T) {
	bob, prod := kubectl("bob"), namespace("tier: prod")
	judge(t, guard.CheckSchedule, []row{
		{"selected", bob.creates(prod), with(nights()), "Namespace/shop cannot be created: Namespace/shop is under Freeze/nights"},
		{"not selected", bob.creates(namespace("tier: dev")), with(nights()), admitted},
		{"outside a window", bob.creates(prod), with(freeze("a", "weekly: [Sat]")), admitted},
		{"allowed", bob.creates(prod), with(freeze("a", "weekly: [Fri], allow: [bob]")), admitted},
		{"one that exists", bob.creates(prod), with(nights(), prodShop()), admitted},
		{"by an exempt Kustomization", kustomizeController().creates(namespace("tier: prod, " + byKustomization("a"))),
			with(nights(), kustomization("a").Patch("fluxguard", exemption("admin", inAnHour))), admitted},
	})
}

func TestFluxReleasesNoKindIntoAFreeze(t *testing.T) {
	marks := object.Marks(flux.HelmRelease, "pay")
	pay, other := object.Manager(flux.HelmRelease, "pay"), "\n---\n{apiVersion: v1, kind: Secret, metadata: {name: x, labels: {"+marks+"}}}"
	for name, tc := range map[string]struct {
		user, namespace, manifest string
		cluster                   []object.Object
		want                      string
	}{
		"in its own namespace": {helm, "shop", other, with(prodShop(), nights(), pay), "Secret/shop/x is frozen, so Flux cannot release it"},
		"from another":         {helm, "dev", service(marks) + other, with(prodShop(), nights(), pay), "Service/shop/web is frozen"},
		"a new Namespace":      {helm, "dev", namespace("tier: prod, " + marks), with(nights(), pay), "Namespace/shop cannot be created"},
		"elsewhere":            {helm, "dev", other, with(prodShop(), nights(), pay), admitted},
		"by a person":          {"bob", "shop", service(""), with(prodShop(), nights()), admitted},
		"images only":          {helm, "shop", other, with(prodShop(), freeze("a", "weekly: [Fri], scope: images"), pay), admitted},
		"exempt":               {helm, "shop", other, with(prodShop(), nights(), pay.Patch("fluxguard", exemption("admin", inAnHour))), admitted},
		"the parent of what is exempt": {helm, "shop", other, with(prodShop(), nights(), object.Manager(flux.HelmRelease, "pay", "flux-system_child_helm.toolkit.fluxcd.io_HelmRelease"),
			object.Manager(flux.HelmRelease, "child").Patch("fluxguard", exemption("admin", inAnHour))), admitted},
	} {
		t.Run(name, func(t *testing.T) {
			g := newCluster(tc.cluster...).guard()
			objects := must.Value(helmrelease.Objects(tc.manifest, must.Value(g.ManifestNeeds(t.Context(), tc.namespace))))
			verdict, err := g.JudgeRelease(t.Context(), &guard.Release{Name: "pay", Namespace: tc.namespace, Objects: objects, User: guard.User{Username: tc.user}}, guard.RuleLock)
			expect(t, verdict, err, tc.want)
		})
	}
}

// pausedFor returns a Kustomization with the record of a pause.
func pausedFor(record string) object.Object {
	return kustomization("a").Patch("fluxguard", `{spec: {suspend: true}, metadata: {labels: {fluxguard.io/held: "true"}, annotations: {fluxguard.io/held-for: '{"pause":`+record+`}'}}}`)
}

const forTheFreeze = `{"locks":[],"reasons":["freeze:_shop__Namespace"]}`

func TestASuspendThatAHoldWouldUndoIsRefused(t *testing.T) {
	suspend := func(c client, obj object.Object) *guard.Request { return c.request(obj, obj) }
	cli := client{"bob", ""}
	judge(t, guard.CheckHold, []row{
		{"in a freeze", suspend(cli, pausedFor(forTheFreeze)), nil, "To keep it paused after that: kubectl fluxguard lock kustomization/a -n flux-system"},
		{"under its own lock", suspend(cli, pausedFor(`{"locks":["flux-system_a_kustomize.toolkit.fluxcd.io_Kustomization"]}`)), nil, "paused for its own lock"},
		{"suspended before the hold", suspend(cli, pausedFor(`{"was":"true","locks":["_shop__Namespace"]}`)), nil, admitted},
		{"an apply that changes nothing", suspend(client{"bob", "kubectl"}, pausedFor(forTheFreeze)), nil, admitted},
		{"an annotation", cli.patches(pausedFor(forTheFreeze), annotations("note: x")), nil, admitted},
	})
}

// drawWriteInAFreeze returns writes that too many things must meet for, to come about by chance.
func drawWriteInAFreeze(d dice) (selection.Write, *cluster) {
	home := pick(d, prodShop(), frozenShop("all")[0])
	applied := object.Apply("kustomize-controller", service(byKustomization("a")))
	switch d.IntN(4) {
	case 0:
		return selection.Write{Request: kubectl("bob").creates(namespace("tier: prod"))}, newCluster(nights())
	case 1:
		return selection.Write{Request: kubectl("bob").request(pausedFor(forTheFreeze), pausedFor(forTheFreeze))}, newCluster()
	}
	request := pick(d, kustomizeController().deletes(applied), kustomizeController().patches(applied, "spec: {type: NodePort}"))
	return selection.Write{Request: request, NamespaceLabels: home.GetLabels()}, newCluster(home, nights(), kustomization("a"))
}
