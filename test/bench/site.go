package main

import (
	"context"
	"errors"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/fluxguard/fluxguard/pkg/flux"
	"github.com/fluxguard/fluxguard/test/filestore"
	"github.com/fluxguard/fluxguard/test/fluxsim"
	"github.com/fluxguard/fluxguard/test/sandbox"
)

const (
	siteCRDs      = 500
	siteManagers  = 1_000
	siteWorkloads = 10_000

	siteKustomization = "/apis/kustomize.toolkit.fluxcd.io/v1/namespaces/flux-system/kustomizations/apps"
	siteRelease       = "/apis/helm.toolkit.fluxcd.io/v2/namespaces/shop/helmreleases/pay"
	siteDeployments   = "/apis/apps/v1/namespaces/shop/deployments"
)

// shopManifests are what the Kustomization apps applies. They take the tag of web.
const shopManifests = `{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {tier: prod}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {namespace: shop, name: settings}, data: {region: north}}
---
{apiVersion: v1, kind: Secret, metadata: {namespace: shop, name: keys}}
---
{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {namespace: shop, name: pay},
 spec: {interval: 1h, chartRef: {kind: OCIRepository, name: pay}, rollback: {disableWait: true}}}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: shop, name: web}, spec: {selector: {matchLabels: {app: web}},
 template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: "ghcr.io/acme/web:%s",
  envFrom: [{configMapRef: {name: settings}}, {secretRef: {name: keys}}]}]}}}}
`

// payTemplate is the one object of the HelmRelease pay, with the labels that helm-controller adds.
const payTemplate = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: pay
  labels: {helm.toolkit.fluxcd.io/name: pay, helm.toolkit.fluxcd.io/namespace: shop}
spec:
  selector: {matchLabels: {app: pay}}
  template:
    metadata: {labels: {app: pay}}
    spec:
      containers: [{name: app, image: "ghcr.io/acme/pay:{{ .Values.tag }}", envFrom: [{configMapRef: {name: settings}}]}]
`

// site is a cluster with the Namespace shop, which fluxsim deploys, and a slow link to it.
// The controller manager runs, because its writes of a workload's status get in the way of the plugin's.
type site struct {
	*cluster
	link     *link
	files    *httptest.Server
	follower *exec.Cmd
}

func (b *bench) newSite(ctx context.Context) (*site, error) {
	c, err := b.newCluster(ctx, sandbox.Options{})
	if err != nil {
		return nil, err
	}
	s := &site{cluster: c, files: httptest.NewServer(&filestore.Store{})}
	if s.link, err = c.newLink(); err == nil {
		err = s.deployShop(ctx)
	}
	if err == nil {
		follower := s.near(ctx, "fluxsim --follow")
		if err = follower.Start(); err == nil {
			s.follower = follower
			return s, nil
		}
	}
	s.close()
	return nil, err
}

func (s *site) close() {
	if s.follower != nil {
		_ = s.follower.Process.Kill() // It may have ended with the context.
		_ = s.follower.Wait()
	}
	if s.link.Proxy != nil {
		s.link.Close()
	}
	s.files.Close()
}

// near prepares a command that does not go through the link. DIR stands for the sandbox's directory.
func (s *site) near(ctx context.Context, line string) *exec.Cmd {
	args := strings.Fields(s.expand(line))
	cmd := s.Command(ctx, args[0], args[1:]...)
	cmd.Env = append(cmd.Env, filestore.URLVariable+"="+s.files.URL)
	return cmd
}

func (s *site) expand(line string) string { return strings.ReplaceAll(line, "DIR", s.Dir) }

// prepare runs commands that are not measured.
func (s *site) prepare(ctx context.Context, lines ...string) error {
	for _, line := range lines {
		if _, err := measure(s.near(ctx, line), command{line: line}); err != nil {
			return err
		}
	}
	return nil
}

// deployShop gives the Kustomization, the Deployment web and the release two revisions each.
func (s *site) deployShop(ctx context.Context) error {
	for name, content := range map[string]string{
		"shop-1/shop.yaml": fmt.Sprintf(shopManifests, "1"), "shop-2/shop.yaml": fmt.Sprintf(shopManifests, "2"),
		"pay/Chart.yaml": "{apiVersion: v2, name: pay, version: 1.0.0}", "pay/templates/pay.yaml": payTemplate,
		"team.yaml": fluxsim.Kustomization("shop", "team", "fleet"),
	} {
		file := filepath.Join(s.Dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o750), os.WriteFile(file, []byte(content), 0o600)); err != nil {
			return err
		}
	}
	err := s.prepare(ctx, "fluxsim DIR/shop-1", "helm install pay DIR/pay -n shop --set tag=1",
		"fluxsim DIR/shop-2", "helm upgrade pay DIR/pay -n shop --set tag=2", "kubectl apply -f DIR/team.yaml")
	if err != nil {
		return err
	}
	// These make the release look like one of helm-controller's.
	return s.send(ctx,
		write{path: siteDeployments + "/pay", manager: "helm-controller", patch: types.ApplyPatchType, body: `{"apiVersion":"apps/v1","kind":"Deployment",
			"metadata":{"name":"pay","labels":{"helm.toolkit.fluxcd.io/name":"pay","helm.toolkit.fluxcd.io/namespace":"shop"}}}`},
		write{path: "/api/v1/namespaces/shop/secrets/sh.helm.release.v1.pay.v2", manager: "bench", patch: types.JSONPatchType,
			body: `[{"op":"replace","path":"/metadata/managedFields/0/manager","value":"helm-controller"}]`},
		merge(siteRelease+"/status", "helm-controller", `{"status":{"storageNamespace":"shop","inventory":{"entries":[{"id":"shop_pay_apps_Deployment","v":"v1"}]}}}`))
}

// grow adds what makes the cluster large. The Deployments are paused and have their status, so the controller manager has nothing to do for them.
func (s *site) grow(ctx context.Context) error {
	const each = siteWorkloads / siteManagers
	workload := func(i int) string { return fmt.Sprint(app(i/each), "-", i%each) }
	if err := errors.Join(s.send(ctx, namespaces()...), s.fill(ctx, "CRDs", siteCRDs, unrelatedCRD)); err != nil {
		return err
	}
	err := s.store(ctx, "Deployments", 0, siteWorkloads, func(i int) []write {
		w := deployment(workload(i), app(i/each), image(workload(i), "1.0.0")).asCreate()
		w.body = strings.TrimSuffix(strings.Replace(w.body, `"replicas":1`, `"replicas":0,"paused":true`, 1), "}") + `,"status":{"observedGeneration":1,"conditions":[
			{"type":"Progressing","status":"Unknown","reason":"DeploymentPaused"},{"type":"Available","status":"True","reason":"MinimumReplicasAvailable"}]}}`
		return []write{w}
	})
	if err != nil {
		return err
	}
	return s.store(ctx, "managers", 0, siteManagers, func(i int) []write {
		var inventory []string
		for n := range each {
			inventory = append(inventory, deploymentID(workload(i*each+n)))
		}
		return []write{kustomization(app(i), inventory)}
	})
}

// awaitQuiet returns once fluxsim and the controller manager have answered the last command.
func (s *site) awaitQuiet(ctx context.Context) error {
	return eventually(ctx, func() error {
		var manager unstructured.Unstructured
		var workloads appsv1.DeploymentList
		if err := errors.Join(s.get(ctx, siteKustomization, &manager), s.get(ctx, siteDeployments, &workloads)); err != nil {
			return err
		}
		if m := flux.ReadManager(&manager); !m.Paused && (m.Applying || !flux.HasAnswered(&manager)) {
			return errors.New("the Kustomization apps has yet to reconcile")
		}
		for _, workload := range workloads.Items {
			if workload.Status.ObservedGeneration != workload.Generation {
				return fmt.Errorf("the status of the Deployment %s is behind", workload.Name)
			}
		}
		return nil
	})
}
