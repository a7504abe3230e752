package guard_test

import (
	"regexp"
	"strings"
	"testing"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/test/object"
)

func web() object.Object {
	return object.Apply("kustomize-controller", deployment(byKustomization("apps"), "web:1"))
}

func lockedWeb(scope, more string) object.Object { return web().Patch("fluxguard", lock(scope, more)) }

func TestLockProtects(t *testing.T) {
	alice, bob, all, images := kubectl("alice"), kubectl("bob"), lockedWeb("all", ""), lockedWeb("images", "")
	described := lockedWeb("all", "fluxguard.io/lock-reason: INC-1, fluxguard.io/lock-expires: '2027-01-01T03:00:00+01:00'")
	endpoints := object.Create("kube-controller-manager", "{apiVersion: v1, kind: Endpoints, metadata: {namespace: shop, name: web, labels: {fluxguard.io/locked: all}}}")
	const scale, leaving = "spec: {replicas: 3}", "metadata: {deletionTimestamp: '2026-01-01T00:00:00Z'}"
	judge(t, guard.CheckLock, []row{
		{
			"the denial has the object, the cause and the remedy", bob.patches(described, scale), nil,
			`Deployment/shop/web is locked by alice until 2027-01-01T02:00:00Z ("INC-1"), so you cannot change spec.replicas. ` +
				"To lift the lock: kubectl fluxguard unlock deployment/web -n shop",
		},
		{
			"the first remedy keeps a rollback, with the lock's settings",
			alice.patches(lockedWeb("images", `fluxguard.io/lock-rollback: 'web:2', fluxguard.io/lock-allow: "on call", fluxguard.io/lock-expires: '2027-01-02T00:00:00Z'`), setImage("web:3")), nil,
			"To work on it and keep the rollback, alice can run: kubectl fluxguard lock deployment/web -n shop --allow 'on call,alice' --images-only --until 2027-01-02T00:00:00Z. " +
				"Lifting the lock ends its rollback. To see what Flux would then deploy: kubectl fluxguard unlock deployment/web -n shop --dry-run",
		},
		{"its author is bound", alice.patches(all, setImage("web:2")), nil, "cannot change spec.template.spec.containers[0].image"},
		{"so is the admin", kubectl("admin").deletes(all), nil, "cannot delete it"},
		{"true in any case means all", bob.patches(lockedWeb("True", ""), scale), nil, "is locked by alice"},
		{"false means none", bob.patches(lockedWeb("FALSE", ""), scale), nil, admitted},
		{"metadata is free", bob.patches(all, labels("team: blue")), nil, admitted},
		{"status is free", bob.patches(all, "status: {replicas: 1}"), nil, admitted},
		{"images: scaling is free", bob.patches(images, scale), nil, admitted},
		{"images: an image is not", bob.patches(images, setImage("web:2")), nil, "cannot change the image of container app"},
		{"images: nor a new one", bob.patches(images, "spec: {template: {spec: {initContainers: [{name: x, image: z}]}}}"), nil, "init container x"},
		{"images: nor deletion", bob.deletes(images), nil, "cannot delete it"},
		{"an allowed user", bob.patches(lockedWeb("all", "fluxguard.io/lock-allow: 'carol, bob'"), scale), nil, admitted},
		{"an allowed group", bob.deletes(lockedWeb("all", "fluxguard.io/lock-allow: team-bob")), nil, admitted},
		{"Kubernetes passes", kubectl(kubernetes).deletes(all), nil, admitted},
		{"other accounts of kube-system do not", kubectl("system:serviceaccount:kube-system:argocd-manager").deletes(all), nil, "cannot delete it"},
		{"a scaler scales", kubectl(keda).patches(all, scale), nil, admitted},
		{"and does nothing else", kubectl(keda).patches(all, setImage("web:2")), nil, "cannot change"},
		{"it expires on the second", bob.deletes(lockedWeb("all", "fluxguard.io/lock-expires: '2027-01-01T00:00:00Z'")), nil, admitted},
		{"an unreadable expiry is none", bob.deletes(lockedWeb("all", "fluxguard.io/lock-expires: friday")), nil, `its expiry "friday" is not an RFC 3339 time`},
		{"an undo gets a hint", bob.patches(all, annotations("fluxguard.io/locked-by: null")+"\n"+setImage("web:0")), nil, "in place of rollout undo"},
		{"a copied label locks nothing", bob.deletes(endpoints), nil, admitted},
		{"a leaving Namespace is emptied", bob.deletes(all), with(object.Parse(namespace("")).Patch("x", leaving)), admitted},
	})
}

func TestLockChanges(t *testing.T) {
	const unlock = "fluxguard.io/locked: null"
	locked := lockedWeb("all", "")
	inGit := func(scope, image string) string {
		return deployment(byKustomization("apps")+", fluxguard.io/locked: '"+scope+"'", image)
	}
	declared := object.Apply("kustomize-controller", inGit("all", "web:1"))
	byHand := web().Patch("kubectl-label", labels("fluxguard.io/locked: all"))
	restored := strings.Replace(inGit("all", "web:1"), "labels:", "annotations: {fluxguard.io/locked-by: alice}, labels:", 1)
	judge(t, guard.CheckLock, []row{
		{"in one's own name", plugin("alice").patches(web(), lock("all", "")), nil, admitted},
		{"in another's", plugin("bob").patches(web(), lock("all", "")), nil, "bob may not lock in another user's name"},
		{"lifting another's", plugin("bob").patches(locked, labels(unlock)), nil, "bob may not change another user's lock"},
		{"letting oneself in", kubectl("bob").patches(locked, annotations("fluxguard.io/lock-allow: bob")), nil, "may not change another user's lock"},
		{"overriding", plugin("admin").patches(locked, labels(unlock)), nil, admitted},
		{"a restore only warns", client{velero, "velero"}.creates(restored), nil, "warning: may not lock in another user's name"},
		{"an unknown scope", kubectl("alice").patches(web(), lock("yes", "")), nil, `is "yes", and must be all (or true), images or false`},
		{"the longest reason", plugin("alice").patches(web(), lock("all", "fluxguard.io/lock-reason: "+strings.Repeat("é", 512))), nil, admitted},
		{"a longer one", plugin("alice").patches(web(), lock("all", "fluxguard.io/lock-reason: "+strings.Repeat("é", 513))), nil, "the limit is 512"},
		{"lifting and changing at once", kubectl("alice").patches(locked, labels(unlock)+"\n"+setImage("web:2")), nil, "may not both change the lock and change"},
		{"a rollback does both", plugin("alice").patches(locked, annotations("fluxguard.io/lock-reason: back")+"\n"+setImage("web:0")), nil, admitted},
		{"so does Git", kustomizeController().applies(declared, inGit("false", "web:2")), nil, admitted},
		{"Git is bound while it keeps the lock", kustomizeController().applies(declared, inGit("all", "web:2")), nil, "from the manifests of Kustomization/flux-system/apps"},
		{"a replace does not shed it", client{"alice", "kubectl-replace"}.patches(locked, labels(unlock)), nil, "kubectl-replace would shed the lock"},
		{"Flux does not adopt it", kustomizeController().request(byHand, declared), nil, "would take the lock over"},
	})
}

func frozenShop(scope string) []object.Object {
	return with(object.Create("kubectl", namespace("")).Patch("fluxguard", lock(scope, "fluxguard.io/lock-allow: carol")))
}

func TestFreeze(t *testing.T) {
	bob, frozen := kubectl("bob"), frozenShop("all")
	judge(t, guard.CheckFreeze, []row{
		{"create", bob.creates(pod("", "")), frozen, "Pod/shop/web is frozen, so you cannot create it: Namespace/shop is locked by alice"},
		{"change", bob.patches(web(), "spec: {paused: true}"), frozen, "cannot change spec.paused"},
		{"delete", bob.deletes(web()), frozen, "cannot delete it"},
		{"images only", bob.patches(web(), "spec: {paused: true}"), frozenShop("images"), admitted},
		{"what has a controller", client{keda, "keda"}.creates(pod(controlled, "")), frozen, admitted},
		{"another kind", bob.creates("{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: notes}}"), frozen, admitted},
		{"an allowed user", kubectl("carol").deletes(web()), frozen, admitted},
		{"a restore", kubectl(velero).creates(pod("", "")), frozen, "warning: is frozen"},
	})
}

func TestScale(t *testing.T) {
	scale := func(user string) *guard.Request {
		req := kubectl(user).request(object.Parse("{kind: Scale, spec: {replicas: 2}}"), object.Parse("{kind: Scale, spec: {replicas: 3}}"))
		req.ID = objmeta.IDOf(web())
		return req
	}
	judge(t, guard.CheckScale, []row{
		{"locked", scale("bob"), with(lockedWeb("all", "")), "so you cannot scale it"},
		{"images only", scale("bob"), with(lockedWeb("images", "")), admitted},
		{"frozen", scale("bob"), append(frozenShop("all"), web()), "is frozen"},
		{"by a scaler", scale(keda), with(lockedWeb("all", "")), admitted},
		{"unlocked", scale("bob"), with(web()), admitted},
	})
}

func TestNamespaceContents(t *testing.T) {
	request := kubectl("bob").deletes(object.Parse(namespace("")))
	judge(t, guard.CheckContents, []row{
		{"a lock inside", request, with(lockedWeb("images", "")), "Namespace/shop cannot be deleted while Deployment/shop/web is locked"},
		{"an expired one", request, with(lockedWeb("all", "fluxguard.io/lock-expires: '2026-01-01T00:00:00Z'")), admitted},
		{"one elsewhere", request, with(lockedWeb("all", "").Patch("x", "metadata: {namespace: other}")), admitted},
	})
}

func TestWhatPodsNeedIsKept(t *testing.T) {
	prune := func(kind string) *guard.Request {
		return kustomizeController().deletes(object.Apply("kustomize-controller",
			"{apiVersion: v1, kind: "+kind+", metadata: {namespace: shop, name: x, labels: {"+byKustomization("apps")+"}}}"))
	}
	apps := kustomization("apps")
	using := func(podSpec string) object.Object { return web().Patch("x", "spec: {template: {spec: {"+podSpec+"}}}") }
	kept := func(kind, podSpec string) row {
		return row{podSpec, prune(kind), with(apps, using(podSpec).Patch("fluxguard", lock("images", ""))), "the Pods of Deployment/shop/web need it"}
	}
	const claim = "volumes: [{name: v, persistentVolumeClaim: {claimName: x}}]"
	optional := kept("Secret", "volumes: [{name: v, secret: {secretName: x, optional: true}}]")
	optional.want = admitted
	judge(t, guard.CheckNeeded, []row{
		kept("PersistentVolumeClaim", claim),
		kept("ServiceAccount", "serviceAccountName: x"),
		kept("Secret", "imagePullSecrets: [{name: x}]"),
		kept("Secret", "volumes: [{name: v, projected: {sources: [{secret: {name: x}}]}}]"),
		kept("ConfigMap", "initContainers: [{name: i, env: [{name: A, valueFrom: {configMapKeyRef: {name: x, key: k}}}]}]"),
		optional,
		{"in a frozen Namespace", prune("PersistentVolumeClaim"), append(frozenShop("all"), apps, using(claim)), "Namespace/shop is locked"},
		{"without a lock", prune("PersistentVolumeClaim"), with(apps, using(claim)), admitted},
		{"what is not needed", prune("ConfigMap"), with(apps, using(claim).Patch("fluxguard", lock("all", ""))), admitted},
	})
}

func TestHold(t *testing.T) {
	held := func(obj object.Object, record string) object.Object {
		return obj.Patch("fluxguard", `metadata: {labels: {fluxguard.io/held: "true"}, annotations: {fluxguard.io/held-for: '`+record+`'}}`)
	}
	const locks, resume = `{"locks":["shop_web_apps_Deployment"]}`, "spec: {suspend: false}"
	paused := held(object.Manager(flux.HelmRelease, "pay").Patch("fluxguard", "spec: {suspend: true}"), `{"pause":`+locks+`}`)
	skipped := held(web().Patch("fluxguard", labels(flux.SkipKey+": disabled")), `{"skip":`+locks+`}`)
	bob := kubectl("bob")
	judge(t, guard.CheckHold, []row{
		{"resume", bob.patches(paused, resume), nil, "HelmRelease/flux-system/pay is held for the lock on Deployment/shop/web, so you cannot resume it"},
		{"delete while paused", bob.deletes(paused), nil, "cannot delete it"},
		{"remove the record", bob.patches(paused, annotations("fluxguard.io/held-for: null")), nil, "cannot remove the hold"},
		{"remove Flux's label", bob.patches(skipped, labels(flux.SkipKey+": null")), nil, "cannot remove the hold"},
		{"another change", bob.patches(paused, "spec: {interval: 1h}"), nil, admitted},
		{"our own write", plugin("bob").patches(paused, resume), nil, admitted},
		{"an unreadable record is open to repair", bob.patches(held(paused, "{"), resume), nil, admitted},
	})
}

func TestAnUnreadableExpiryHidesNoTypo(t *testing.T) {
	typo := kubectl("alice").patches(lockedWeb("all", "fluxguard.io/lock-expires: tomorrow"), labels("fluxguard.io/locked: flase"))
	judge(t, guard.CheckLock, []row{{"in the label", typo, nil, "cannot be locked"}})
}

func TestAutoscalersAndDrainsOfPlatformsPass(t *testing.T) {
	isKubernetes := regexp.MustCompile(guard.KubernetesUsers).MatchString
	for user, want := range map[string]string{
		"system:vpa-recommender": admitted, "system:serviceaccount:karpenter:karpenter": admitted, "system:serviceaccount:kube-system:karpenter": admitted,
		"system:serviceaccount:kube-system:device-taint-eviction-controller": admitted, "system:serviceaccount:shop:karpenter": "is frozen", "vpa-recommender": "is frozen",
	} {
		judge(t, guard.CheckFreeze, []row{{user, kubectl(user).deletes(object.Parse(pod("", ""))), frozenShop("all"), want}})
		if isKubernetes(user) != (want == admitted) {
			t.Errorf("the match conditions disagree about %s", user)
		}
	}
}
