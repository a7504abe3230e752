package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const (
	monorepoApps   = 100
	monorepoCharts = 5
)

// monorepo is a repository in which each cluster has its own overlay of every app. Half of the apps have a release.
type monorepo struct {
	clusters int
	// tag is the image's in the first base, and label what the shared component puts on every object.
	tag, label string
}

func overlayOf(cluster, app int) string { return fmt.Sprintf("overlays/c%d/app%d", cluster, app) }
func hasRelease(app int) bool           { return app%2 == 1 }
func chartOf(app int) string            { return fmt.Sprintf("charts/chart%d", app/2%monorepoCharts) }

func writeFiles(dir string, files map[string]string) error {
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func (m monorepo) files() map[string]string {
	files := map[string]string{
		".git":                                 "",
		"components/common/kustomization.yaml": "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nlabels:\n- pairs: {team: " + m.label + "}\n",
	}
	for app := range monorepoApps {
		name, tag := fmt.Sprint("app", app), "1.0.0"
		if app == 0 {
			tag = m.tag
		}
		files["bases/"+name+"/kustomization.yaml"] = "namespace: " + name + "\nresources: [workload.yaml, rest.yaml]\n"
		files["bases/"+name+"/workload.yaml"] = workloadManifests(name, tag)
		files["bases/"+name+"/rest.yaml"] = restOfBase(app)
		files[chartOf(app)+"/Chart.yaml"] = "apiVersion: v2\nname: " + filepath.Base(chartOf(app)) + "\nversion: 1.0.0\n"
		files[chartOf(app)+"/templates/all.yaml"] = workloadManifests("{{ .Release.Name }}", "{{ .Values.tag }}")
		files[chartOf(app)+"/values.yaml"] = "tag: 1.0.0\n"
	}
	for cluster := range m.clusters {
		dir := fmt.Sprint("clusters/c", cluster)
		files[dir+"/sync.yaml"] = fluxKustomization("flux-system", dir, "")
		for app := range monorepoApps {
			name := fmt.Sprint("app", app)
			files[dir+"/"+name+".yaml"] = fluxKustomization(name, overlayOf(cluster, app), fmt.Sprintf("  postBuild:\n    substitute: {cluster: c%d}\n", cluster))
			files[overlayOf(cluster, app)+"/kustomization.yaml"] = "resources: [../../../bases/" + name + "]\ncomponents: [../../../components/common]\npatches:\n- path: patch.yaml\n"
			files[overlayOf(cluster, app)+"/patch.yaml"] = fmt.Sprintf("apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: %[1]s, namespace: %[1]s}\nspec: {replicas: %d}\n", name, cluster+1)
		}
	}
	return files
}

func fluxKustomization(name, path, spec string) string {
	return fmt.Sprintf(`apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: %s, namespace: flux-system}
spec:
  interval: 10m
  prune: true
  path: ./%s
  sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}
%s`, name, path, spec)
}

// workloadManifests are three objects.
func workloadManifests(name, tag string) string {
	return strings.NewReplacer("NAME", name, "TAG", tag).Replace(`apiVersion: apps/v1
kind: Deployment
metadata:
  name: NAME
spec:
  selector:
    matchLabels: {app: "NAME"}
  template:
    metadata:
      labels: {app: "NAME"}
    spec:
      serviceAccountName: NAME
      containers:
      - name: app
        image: ghcr.io/acme/NAME:TAG
        env:
        - {name: CLUSTER, value: "${cluster}"}
        ports:
        - containerPort: 8080
        resources:
          requests: {cpu: 100m, memory: 128Mi}
---
apiVersion: v1
kind: Service
metadata:
  name: NAME
spec:
  selector: {app: "NAME"}
  ports:
  - port: 8080
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: NAME
`)
}

// restOfBase is seven objects.
func restOfBase(app int) string {
	var manifests []string
	if hasRelease(app) {
		manifests = append(manifests, `apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata:
  name: cache
spec:
  interval: 10m
  chart:
    spec:
      chart: `+chartOf(app)+`
      sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}
  values: {tag: 2.0.0}
`)
	}
	for len(manifests) < 7 {
		manifests = append(manifests, fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: part%d\ndata:\n  colour: blue\n  size: large\n", len(manifests)))
	}
	return strings.Join(manifests, "---\n")
}
