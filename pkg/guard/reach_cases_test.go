package guard_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/pkg/guard"
	"github.com/fluxguard/fluxguard/pkg/objmeta"
	"github.com/fluxguard/fluxguard/test/object"
	"github.com/fluxguard/fluxguard/test/selection"
)

// dice draw evenly. A refusal needs several things to meet, which a draw that favours simple values seldom finds.
type dice struct{ *rand.Rand }

func pick[T any](d dice, options ...T) T { return options[d.IntN(len(options))] }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

const bannedImage = "example.com/web:bad"

// shape is a kind of object. In its body, IMAGE stands for an image and VALUE for any other content.
type shape struct{ apiVersion, kind, namespace, name, body string }

func drawShape(d dice) shape {
	const template = "template: {spec: {hostname: VALUE, containers: [{name: app, image: IMAGE}]}}"
	namespace := shape{"v1", "Namespace", "", "shop", ""}
	claim := shape{"v1", "PersistentVolumeClaim", "shop", "orders", "spec: {volumeName: VALUE}"}
	release := shape{"helm.toolkit.fluxcd.io/v2", flux.HelmRelease, "shop", "pay", "spec: {interval: VALUE, chart: {spec: {chart: pay}}}"}
	return pick(d, namespace, namespace, namespace, claim, claim, release, release,
		shape{"v1", "ConfigMap", "shop", "settings", "data: {key: VALUE}"},
		shape{"v1", "Secret", "shop", "settings", "stringData: {key: VALUE}"},
		shape{"v1", "Pod", "shop", "web", "spec: {hostname: VALUE, containers: [{name: app, image: IMAGE}]}"},
		shape{"v1", "PodTemplate", "shop", "web", template},
		shape{"apps/v1", "Deployment", "shop", "web", "spec: {" + template + "}"},
		shape{"apps/v1", "ReplicaSet", "shop", "web", "spec: {" + template + "}"},
		shape{"batch/v1", "CronJob", "shop", "web", "spec: {jobTemplate: {spec: {" + template + "}}}"},
		shape{"apiextensions.k8s.io/v1", "CustomResourceDefinition", "", "widgets.example.com", "spec: {scope: VALUE}"},
		shape{"source.toolkit.fluxcd.io/v1", "ExternalArtifact", "shop", "site", "spec: {sourceRef: {apiVersion: example.com/v1, kind: Publisher, name: VALUE}}"},
		shape{"fluxcd.controlplane.io/v1", flux.ResourceSet, "shop", "set", "spec: {resourcesTemplate: VALUE}"},
		shape{"fluxguard.io/v1alpha1", "PoisonImage", "", "bad", "spec: {image: IMAGE}"},
		shape{"fluxguard.io/v1alpha1", "Freeze", "", "nights", "spec: {timeZone: VALUE}"},
		shape{"postgresql.cnpg.io/v1", "Cluster", "shop", "db", "spec: {description: VALUE, imageName: IMAGE}"},
		shape{"serving.knative.dev/v1", "Service", "shop", "web", "spec: {" + template + "}"},
		shape{"example.com/v1", "Widget", "shop", "widget", "spec: {size: VALUE}"},
	)
}

// writer is a client, with the labels and annotations that it marks its objects with.
type writer struct {
	client
	labels, annotations string
}

func drawWriter(d dice) writer {
	const argo = "system:serviceaccount:argocd:argocd-application-controller"
	return pick(d,
		writer{kustomizeController(), byKustomization("a"), ""},
		writer{kustomizeController(), byKustomization("a"), ""},
		writer{kustomizeController(), byKustomization("b"), ""},
		writer{client{"system:serviceaccount:flux-system:flux-applier", "kustomize-controller"}, byKustomization("a"), ""},
		writer{client{helm, "helm-controller"}, object.Marks(flux.HelmRelease, "pay") + ", app.kubernetes.io/managed-by: Helm", helmMarks},
		writer{client{"system:serviceaccount:flux-system:flux-operator", "flux-operator"}, object.Marks(flux.ResourceSet, "set"), ""},
		writer{client{"bob", "helm"}, "", helmMarks},
		writer{client{argo, "argocd-controller"}, "app.kubernetes.io/instance: shop", ""},
		writer{client{"bob", "Terraform"}, "", ""},
		writer{client{"system:serviceaccount:ops:operator", "manager"}, "", ""},
		writer{client{kubernetes, "kube-controller-manager"}, "", ""},
		writer{kubectl("bob"), "", ""},
		writer{client{"bob", "kubectl-replace"}, "", ""},
		writer{plugin("bob"), "", ""},
	)
}

func (s shape) manifest(w writer, image, value string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {namespace: %q, name: %s, labels: {team: %s, %s}, annotations: {note: x, %s}}, %s}",
		s.apiVersion, s.kind, s.namespace, s.name, value, w.labels, w.annotations, strings.NewReplacer("IMAGE", "'"+image+"'", "VALUE", value).Replace(s.body))
}

// drawKeys returns a patch that sets some of fluxguard's keys.
func drawKeys(d dice) string {
	const (
		held = `metadata: {labels: {fluxguard.io/held: "true", kustomize.toolkit.fluxcd.io/reconcile: disabled},
  annotations: {fluxcd.controlplane.io/reconcile: disabled, fluxguard.io/held-for: '{"skip":{"locks":["shop_web_apps_Deployment"]},"pause":{"locks":["shop_web_apps_Deployment"]}}'}}`
		contains = `metadata: {labels: {fluxguard.io/kept: "true", fluxguard.io/contains-protected: "true"},
  annotations: {fluxguard.io/kept-for: '{"containsProtected":{"locks":[],"reasons":["protection:shop_orders__PersistentVolumeClaim"]}}'}}`
		transferred = `metadata: {labels: {fluxguard.io/transferred: "true"}, annotations: {fluxguard.io/owner: %s}}`
	)
	return pick(d,
		lock(pick(d, "all", "images", "TRUE", "false", "False", "nonsense"), ""),
		labels("fluxguard.io/protected: '"+pick(d, "true", "true", "True", "false", "FALSE", "nonsense")+"'"),
		held, contains, exemption(pick(d, "bob", "admin"), pick(d, inAnHour, "")),
		fmt.Sprintf(transferred, pick(d, "Kustomization/flux-system/a", "Kustomization/flux-system/b", "HelmRelease/flux-system/pay", "nobody")),
		pick(d, labels(`fluxguard.io/shared: "true"`), "metadata: {"+controlled+"}"),
	)
}

func drawPatch(d dice, s shape) string {
	if s.kind == flux.HelmRelease && !d.oneIn(3) {
		return "spec: {" + pick(d, "releaseName: x", "targetNamespace: x", "storageNamespace: x", "chart: {spec: {chart: x}}", "suspend: false") + "}"
	}
	removed := pick(d, "fluxguard.io/locked", "fluxguard.io/held", "fluxguard.io/freeze", "fluxguard.io/protected", "fluxguard.io/contains-protected", flux.SkipKey, "kustomize.toolkit.fluxcd.io/name")
	return pick(d, drawKeys(d), labels(removed+": null"), labels("team: taken"), "metadata: {"+controlled+"}",
		annotations(pick(d, "fluxguard.io/held-for", "fluxcd.controlplane.io/reconcile", "meta.helm.sh/release-name")+": null"))
}

// drawWrite returns a write, and the cluster that it goes to.
func drawWrite(d dice) (selection.Write, *cluster) {
	s, creator := drawShape(d), drawWriter(d)
	obj := object.Apply(creator.fieldManager, s.manifest(creator, "example.com/web:1", "one"))
	for range d.IntN(3) {
		obj = obj.Patch("fluxguard", drawKeys(d))
	}
	if s.kind == flux.HelmRelease {
		obj = obj.Patch("fluxguard", fmt.Sprintf("{spec: {suspend: %t}, status: {inventory: {entries: [{id: shop_orders__PersistentVolumeClaim}]}}}", d.oneIn(2)))
	}
	if s.kind == "Namespace" && d.oneIn(3) {
		obj = obj.Labelled("fluxguard", "tier: prod, fluxguard.io/freeze: active")
	}
	obj.SetGeneration(1)

	sender := pick(d, creator, drawWriter(d))
	manifest := s.manifest(sender, pick(d, "example.com/web:1", "example.com/web:2", bannedImage, bannedImage, "not an image"), pick(d, "one", "two"))
	var write selection.Write
	switch d.IntN(12) {
	case 0:
		write.Request = sender.request(object.Object{}, object.Create(sender.fieldManager, manifest).Patch(sender.fieldManager, pick(d, "{}", drawKeys(d))))
	case 1, 2, 3:
		write.Request = sender.applies(obj, manifest)
	case 4, 5, 6:
		write.Request = sender.patches(obj, drawPatch(d, s))
	case 7:
		write = subresourceWrite(sender, obj)
	default:
		write.Request = sender.deletes(obj)
	}
	if write.Old != nil && write.New != nil && write.Subresource == "" {
		write.Old = obj.Aged().Unstructured // as the write has seen it
		if changesContent(write.Request) {
			write.New.SetGeneration(2)
		}
	}

	objects := drawSurroundings(d, obj, write.Old != nil)
	c := newCluster(objects...)
	if home := c.objects[objmeta.NamespaceID(write.ID.Home())]; home != nil {
		write.NamespaceLabels = home.GetLabels()
	}
	return write, c
}

// drawWriteToASource returns a write to a gate, or to an OCIRepository that may come to name a banned artifact.
func drawWriteToASource(d dice) (selection.Write, *cluster) {
	sender, obj := drawWriter(d), gate(pick(d, "", byKustomization("a")))
	manifest := gateManifest(pick(d, "branch: main", "commit: "+commitB), "")
	patch := pick(d, approval(commitB, "bob"), labels("fluxguard.io/gated: null"), annotations("fluxguard.io/follows: other"),
		annotations("fluxguard.io/approved-by: bob"), "spec: {ignore: apps/}")
	if d.oneIn(2) {
		obj, manifest, patch = object.Create("kubectl", ociSource("tag: good")), ociSource("tag: bad"), "spec: {ref: {tag: bad}}"
	}
	request := pick(d, sender.creates(manifest), sender.patches(obj, patch), sender.patches(obj, patch), sender.deletes(obj))
	return selection.Write{Request: request, NamespaceLabels: map[string]string{}}, newCluster(append(banned("image: 'example.com/chart:bad'"), kustomization("a"))...)
}

func changesContent(req *guard.Request) bool {
	return !reflect.DeepEqual(req.Old.Object["spec"], req.New.Object["spec"]) || !reflect.DeepEqual(req.Old.Object["template"], req.New.Object["template"])
}

func subresourceWrite(sender writer, obj object.Object) selection.Write {
	switch obj.GetKind() {
	case "Pod":
		patch := "spec: {ephemeralContainers: [{name: debug, image: '" + bannedImage + "'}]}"
		return selection.Write{Request: sender.patches(obj, patch), Subresource: "ephemeralcontainers"}
	case "Deployment", "ReplicaSet":
		const scale = "{apiVersion: autoscaling/v1, kind: Scale, metadata: {namespace: shop, name: web}, spec: {replicas: %d}}"
		req := sender.request(object.Parse(fmt.Sprintf(scale, 1)), object.Parse(fmt.Sprintf(scale, 2)))
		req.ID = objmeta.IDOf(obj)
		return selection.Write{Request: req, Subresource: "scale"}
	}
	return selection.Write{Request: sender.deletes(obj)}
}

// drawSurroundings returns managers in various states, and what else a rule looks at.
func drawSurroundings(d dice, obj object.Object, exists bool) []object.Object {
	id := objmeta.IDOf(obj)
	home := object.Create("kubectl-create", namespace("team: one"))
	if d.oneIn(4) {
		home = home.Patch("fluxguard", lock(pick(d, "all", "images"), ""))
	} else if d.oneIn(3) { // The label may lag behind the clock.
		home = home.Labelled("fluxguard", "tier: prod, fluxguard.io/freeze: "+pick(d, "active", "scheduled"))
	}
	objects := append(banned("image: '"+bannedImage+"'"), home, nights(),
		object.Parse("{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {namespace: shop, name: orders, ownerReferences: [{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, name: db}]}}"))
	if d.oneIn(3) {
		objects = append(objects, object.Create("fluxguard", `{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: shop, name: needy, labels: {fluxguard.io/locked: all}},
  spec: {template: {spec: {volumes: [{name: a, configMap: {name: settings}}, {name: b, secret: {secretName: settings}}]}}}}`))
	}
	for _, m := range [][2]string{{flux.Kustomization, "a"}, {flux.Kustomization, "b"}, {flux.HelmRelease, "pay"}, {flux.ResourceSet, "set"}} {
		manager := object.Manager(m[0], m[1], pick(d, id.InventoryID(), id.InventoryID(), "_other__Namespace"))
		switch d.IntN(6) {
		case 0:
			continue
		case 1:
			manager = manager.Failing(`admission webhook "owner.fluxguard.io" denied the request: [OwnedByAnother] Namespace/shop is owned by Kustomization/flux-system/a, so`)
		case 2:
			manager = manager.Patch("controller", "status: {conditions: [{type: Reconciling, status: 'True'}]}")
		}
		objects = append(objects, manager)
	}
	if exists {
		objects = append(objects, obj) // last, so that it replaces a namesake
	}
	return objects
}
