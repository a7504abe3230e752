package main

import (
	"fmt"
	"strings"

	"github.com/fluxguard/fluxguard/api/v1alpha1"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

const (
	// home is the Namespace of the managers, and apps that of what they deploy.
	home = "gitops"
	apps = "storefront"

	deployments     = "/apis/apps/v1/namespaces/" + apps + "/deployments/"
	configMaps      = "/api/v1/namespaces/" + apps + "/configmaps/"
	services        = "/api/v1/namespaces/" + apps + "/services/"
	serviceAccounts = "/api/v1/namespaces/" + apps + "/serviceaccounts/"
	kustomizations  = "/apis/kustomize.toolkit.fluxcd.io/v1/namespaces/" + home + "/kustomizations/"
	poisonImages    = "/apis/fluxguard.io/v1alpha1/poisonimages/"
	crds            = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/"

	// poisonTag is banned in the repository of each app that has a PoisonImage.
	poisonTag = "6.6.6"
)

func app(i int) string { return fmt.Sprintf("service-%05d", i) }

func image(name, tag string) string { return "registry.example.com/acme/" + name + ":" + tag }

func namespace(name string) write {
	return apply("/api/v1/namespaces/"+name, fmt.Sprintf(`{"apiVersion":"v1","kind":"Namespace","metadata":{"name":%q}}`, name))
}

func namespaces() []write { return []write{namespace(home), namespace(apps)} }

// metadata is that of an object in apps, with the marks of its Kustomization unless owner is empty.
func metadata(name, owner string) string {
	var marks string
	if owner != "" {
		marks = fmt.Sprintf(`,"kustomize.toolkit.fluxcd.io/name":%q,"kustomize.toolkit.fluxcd.io/namespace":%q`, owner, home)
	}
	return fmt.Sprintf(`"metadata":{"name":%q,"namespace":%q,"labels":{"app":%[1]q%[3]s}}`, name, apps, marks)
}

func podSpec(image string) string {
	return fmt.Sprintf(`{"containers":[{"name":"app","image":%q,"ports":[{"name":"http","containerPort":8080}],
		"env":[{"name":"LOG_LEVEL","value":"info"},{"name":"NODE","valueFrom":{"fieldRef":{"fieldPath":"spec.nodeName"}}}],
		"resources":{"requests":{"cpu":"100m","memory":"128Mi"},"limits":{"memory":"256Mi"}},
		"readinessProbe":{"httpGet":{"path":"/readyz","port":"http"}},
		"livenessProbe":{"httpGet":{"path":"/healthz","port":"http"}},
		"securityContext":{"allowPrivilegeEscalation":false,"readOnlyRootFilesystem":true},
		"volumeMounts":[{"name":"config","mountPath":"/etc/app"}]}],
		"volumes":[{"name":"config","configMap":{"name":"settings"}}]}`, image)
}

// oneLine drops the layout of a JSON literal, whose tabs YAML would refuse.
func oneLine(text string) string { return strings.NewReplacer("\n", "", "\t", "").Replace(text) }

func deployment(name, owner, image string) write {
	return apply(deployments+name, oneLine(fmt.Sprintf(`{"apiVersion":"apps/v1","kind":"Deployment",%s,"spec":{"replicas":1,
		"selector":{"matchLabels":{"app":%q}},"template":{"metadata":{"labels":{"app":%[2]q}},"spec":%s}}}`,
		metadata(name, owner), name, podSpec(image))))
}

func pod(name, image string) write {
	return apply("/api/v1/namespaces/"+apps+"/pods/"+name,
		oneLine(fmt.Sprintf(`{"apiVersion":"v1","kind":"Pod",%s,"spec":%s}`, metadata(name, ""), podSpec(image))))
}

func configMap(name, owner string) write {
	return apply(configMaps+name, fmt.Sprintf(`{"apiVersion":"v1","kind":"ConfigMap",%s,"data":{"region":"north"}}`, metadata(name, owner)))
}

func serviceAccount(name, owner string) write {
	return apply(serviceAccounts+name, fmt.Sprintf(`{"apiVersion":"v1","kind":"ServiceAccount",%s}`, metadata(name, owner)))
}

func service(name, owner string) write {
	return apply(services+name, fmt.Sprintf(`{"apiVersion":"v1","kind":"Service",%s,"spec":{"selector":{"app":%q},"ports":[{"port":80}]}}`, metadata(name, owner), name))
}

func lock(path string) write {
	return merge(path, v1alpha1.FieldManager, fmt.Sprintf(`{"metadata":{"labels":{%q:"all"},"annotations":{%q:%q,%q:"the sale is on"}}}`,
		v1alpha1.LockedLabel, v1alpha1.LockedByAnnotation, sandbox.Admin, v1alpha1.LockReasonAnnotation))
}

func poisonEntry(i int) []write {
	return []write{create(poisonImages+app(i), fmt.Sprintf(
		`{"apiVersion":"fluxguard.io/v1alpha1","kind":"PoisonImage","metadata":{"name":%q},"spec":{"image":%q,"reason":"corrupts the cart table"}}`,
		app(i), image(app(i), poisonTag)))}
}

func unrelatedCRD(i int) []write {
	group, plural := fmt.Sprintf("vendor%d.example.com", i/10), fmt.Sprintf("widget%ds", i)
	return []write{create(crds+plural+"."+group, oneLine(fmt.Sprintf(`{"apiVersion":"apiextensions.k8s.io/v1","kind":"CustomResourceDefinition",
		"metadata":{"name":"%[2]s.%[1]s"},"spec":{"group":%[1]q,"scope":"Namespaced","names":{"plural":%[2]q,"kind":"Widget%d"},
		"versions":[{"name":"v1","served":true,"storage":true,"schema":{"openAPIV3Schema":{"type":"object"}}}]}}`, group, plural, i)))}
}

// reportedEntry is a PoisonImage as it stands once the controller has reported on it.
func reportedEntry(i int) []write {
	writes := poisonEntry(i)
	writes[0].body = strings.TrimSuffix(writes[0].body, "}") + `,"status":{"conditions":[{"type":"Enforced","status":"True",
		"observedGeneration":1,"reason":"Enforced","message":"","lastTransitionTime":"2026-01-01T00:00:00Z"}]}}`
	return writes
}
