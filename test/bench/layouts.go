package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// These are generated in the shape of two public repositories, whose time goes elsewhere than a monorepo's.

// changedRelease is the file in which both repositories get a new image.
const changedRelease = "apps/team0/app0/release.yaml"

func (b *bench) pullRequestLayouts(ctx context.Context) error {
	fleet, err := timeOneLine(ctx, fleetFiles())
	if err != nil {
		return err
	}
	home, err := timeOneLine(ctx, homeFiles())
	if err != nil {
		return err
	}
	b.limit("`diff --base` of one line, with 16 clusters that each install Flux", seconds(fleet), seconds(1500*time.Millisecond))
	b.limit("`diff --base` of one line, with one cluster of 80 Kustomizations", seconds(home), seconds(300*time.Millisecond))
	return nil
}

// timeOneLine commits some files, changes one image, and returns the median time of the check.
func timeOneLine(ctx context.Context, files map[string]string) (time.Duration, error) {
	dir, err := os.MkdirTemp("", "fluxguard-bench-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	if err := writeFiles(dir, files); err != nil {
		return 0, err
	}
	commit := exec.CommandContext(ctx, "sh", "-c", "git init -q && git add -A && git -c user.name=a -c user.email=a@example.com -c commit.gpgsign=false commit -qm a")
	commit.Dir = dir
	if out, err := commit.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("git: %w: %s", err, out)
	}
	if err := os.WriteFile(filepath.Join(dir, changedRelease), []byte(strings.Replace(files[changedRelease], ":1.0.0", ":1.1.0", 1)), 0o600); err != nil {
		return 0, err
	}
	var times []time.Duration
	for range 5 {
		took, err := measure(program(ctx, dir, "kubectl-fluxguard", "diff", "--base", "HEAD"), command{line: "diff", exit: 1, prints: "app0:1.1.0"})
		if err != nil {
			return 0, err
		}
		times = append(times, took.time)
	}
	return median(times), nil
}

// releaseManifest is a HelmRelease of a chart in the repository.
func releaseManifest(name string) string {
	return fmt.Sprintf(`apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: %[1]s}
spec:
  interval: 1h
  chart: {spec: {chart: charts/app, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}}
  values: {image: "ghcr.io/acme/%[1]s:1.0.0"}
`, name)
}

func chartFiles() map[string]string {
	return map[string]string{
		"charts/app/Chart.yaml":         "apiVersion: v2\nname: app\nversion: 1.0.0\n",
		"charts/app/templates/all.yaml": strings.Replace(workloadManifests("{{ .Release.Name }}", "TAG"), "ghcr.io/acme/{{ .Release.Name }}:TAG", "{{ .Values.image }}", 1),
	}
}

// releaseDefaults is the patch by which a parent gives every Kustomization a patch for every HelmRelease.
const releaseDefaults = `patches:
- target: {kind: Kustomization}
  patch: |
    apiVersion: kustomize.toolkit.fluxcd.io/v1
    kind: Kustomization
    metadata: {name: any}
    spec:
      patches:
      - target: {kind: HelmRelease}
        patch: '- {op: add, path: /spec/timeout, value: 5m}'
`

// fleetFiles has 8 environments of 2 clusters. Each builds Flux's own manifests and 25 teams' Kustomizations, of 6 releases each.
// Only the first environment has the first team.
func fleetFiles() map[string]string {
	const environments, teams, apps = 8, 25, 6
	files := chartFiles()
	for environment := range environments {
		name := fmt.Sprint("env", environment)
		files["flux/"+name+".yaml"] = fluxManifests()
		listed := "resources:\n- ../../../flux/" + name + ".yaml\n"
		for team := min(environment, 1); team < teams; team++ {
			dir := fmt.Sprint("apps/team", team)
			listed += "- ../../../" + dir + "/sync.yaml\n"
			files[dir+"/sync.yaml"] = fluxKustomization(filepath.Base(dir), dir+"/${environment}", "  postBuild:\n    substitute: {cluster: '${cluster}'}\n")
			resources, patches := "namespace: "+filepath.Base(dir)+"\nresources:\n", "patches:\n"
			for app := range apps {
				appName := fmt.Sprint("app", app)
				files[dir+"/"+appName+"/release.yaml"] = releaseManifest(appName)
				files[dir+"/"+appName+"/"+name+".yaml"] = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: " + appName + "}\nspec: {values: {host: " + name + "}}\n"
				resources, patches = resources+"- ../"+appName+"/release.yaml\n", patches+"- path: ../"+appName+"/"+name+".yaml\n"
			}
			files[dir+"/"+name+"/kustomization.yaml"] = resources + patches
		}
		files["clusters/"+name+"/base/kustomization.yaml"] = listed + releaseDefaults
		for _, cluster := range []string{"c0", "c1"} {
			dir := "clusters/" + name + "/" + cluster
			files[dir+"/kustomization.yaml"] = "resources: [../base, sync.yaml]\n"
			files[dir+"/sync.yaml"] = fluxKustomization("flux-system", dir, "  postBuild:\n    substitute: {environment: "+name+", cluster: "+cluster+"}\n")
		}
	}
	return files
}

// fluxManifests has the size of gotk-components.yaml: 13 CRDs in 330 KB, and some controllers.
func fluxManifests() string {
	var all strings.Builder
	for crd := range 13 {
		fmt.Fprintf(&all, `---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: kind%[1]ds.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Kind%[1]d, plural: kind%[1]ds}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
`, crd)
		for field := range 150 {
			fmt.Fprintf(&all, "          field%d:\n            description: %s%d\n            pattern: ^a+$\n            type: string\n", field, strings.Repeat("some words ", 6), crd)
		}
	}
	for controller := range 6 {
		all.WriteString("---\n" + workloadManifests(fmt.Sprint("controller", controller), "1.0.0"))
	}
	return all.String()
}

// homeFiles has one cluster, whose root applies 10 namespaces of 8 Kustomizations, each with one release.
func homeFiles() map[string]string {
	files := chartFiles()
	files["clusters/home/sync.yaml"] = fluxKustomization("flux-system", "clusters/home", "") + "---\n" + fluxKustomization("apps", "apps", "")
	var namespaces string
	for team := range 10 {
		dir, listed := fmt.Sprint("apps/team", team), ""
		for app := range 8 {
			name := fmt.Sprint("app", app)
			files[dir+"/"+name+".yaml"] = fluxKustomization(name, dir+"/"+name, "  targetNamespace: "+filepath.Base(dir)+"\n")
			files[dir+"/"+name+"/kustomization.yaml"], files[dir+"/"+name+"/release.yaml"] = "resources: [release.yaml]\n", releaseManifest(name)
			listed += "- " + name + ".yaml\n"
		}
		files[dir+"/kustomization.yaml"] = "namespace: " + filepath.Base(dir) + "\nresources:\n" + listed
		namespaces += "- " + filepath.Base(dir) + "\n"
	}
	files["apps/kustomization.yaml"] = "resources:\n" + namespaces + releaseDefaults
	return files
}
